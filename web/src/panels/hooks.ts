/** Hooks that the panels share. */

import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import type { ViewerStore } from "../app/store.ts";
import { type Answer, failureOf, type Operation, type Params } from "../protocol/backend.ts";
import type { Failure } from "../protocol/session.ts";

export interface Asked<T> {
  /** The latest answer. While `isLoading`, it is the one to the request before, which saves a flicker. */
  value?: T;
  failure?: Failure;
  isLoading: boolean;
}

/** Asks the backend, and again when the parameters change or, unless `isFixed`, the drawing does. Null asks nothing. */
export function useAnswer<K extends Operation>(
  store: ViewerStore,
  op: K,
  params: Params<K> | null,
  isFixed = false,
): Asked<Answer<K>> {
  const question = params && JSON.stringify([op, params, isFixed ? 0 : store.revision.value]);
  const [state, setState] = useState<{ question?: string | null; value?: Answer<K>; failure?: Failure }>({});
  useEffect(() => {
    if (!params) return;
    let isWanted = true;
    store.request(op, params).then(
      (value) => isWanted && setState({ question, value }),
      (error) => isWanted && setState({ question, failure: failureOf(error) }),
    );
    return () => {
      isWanted = false;
    };
  }, [store, question]);
  if (!params) return { isLoading: false };
  const isLoading = state.question !== question;
  return { value: state.value, failure: isLoading ? undefined : state.failure, isLoading };
}

export function useSize(ref: RefObject<HTMLElement | null>, onSize: (width: number, height: number) => void): void {
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const measure = () => onSize(element.clientWidth, element.clientHeight);
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);
}

/** Calls `close` when the pointer goes down, or the focus lands, outside an element. */
export function useDismiss(ref: RefObject<HTMLElement | null>, isOpen: boolean, close: () => void): void {
  useLayoutEffect(() => {
    if (!isOpen) return;
    const check = (event: Event) => {
      if (ref.current && !event.composedPath().includes(ref.current)) close();
    };
    document.addEventListener("pointerdown", check, true);
    document.addEventListener("focusin", check, true);
    return () => {
      document.removeEventListener("pointerdown", check, true);
      document.removeEventListener("focusin", check, true);
    };
  }, [isOpen]);
}

/** Whether a condition has held for a while. Progress that shows for an instant is only a flicker. */
export function useLasting(condition: boolean, milliseconds: number): boolean {
  const [hasLasted, setLasted] = useState(false);
  useEffect(() => {
    setLasted(false);
    if (!condition) return;
    const timer = setTimeout(() => setLasted(true), milliseconds);
    return () => clearTimeout(timer);
  }, [condition]);
  return condition && hasLasted;
}
