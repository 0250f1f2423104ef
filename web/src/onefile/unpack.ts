// The only readable script of a one-file page. It unpacks the rest, each part to a `blob:` address, and runs it.

const assets: Record<string, string> = {};
Object.assign(globalThis, { jitscopeAssets: assets });

function decode(text: string): Uint8Array<ArrayBuffer> {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

async function unpack(part: HTMLElement): Promise<void> {
  const { name = "", mime = "" } = part.dataset;
  const stream = new Blob([decode(part.textContent ?? "")]).stream().pipeThrough(new DecompressionStream("gzip"));
  const content = await new Response(stream, { headers: { "Content-Type": mime } }).blob();
  assets[name] = URL.createObjectURL(content);
  part.remove();
}

async function start(): Promise<void> {
  await Promise.all([...document.querySelectorAll<HTMLElement>("script[data-name]")].map(unpack));
  document.addEventListener("click", (event) => {
    // The page links to a file that a site keeps beside it.
    const link = (event.target as Element).closest?.<HTMLAnchorElement>('a[href="licenses.txt"]');
    if (link) Object.assign(link, { href: assets["licenses.txt"], target: "_blank" });
  });
  document.body.append(Object.assign(document.createElement("script"), { src: assets["main.js"] }));
}

start().catch(() => {
  document.documentElement.dataset.state = "error";
  document.body.textContent = "This file is damaged, or this browser is too old to unpack it.";
});
