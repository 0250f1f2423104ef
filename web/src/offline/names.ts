// Several sites may share an origin, so each names its cache after its own folder.
export const offlineCacheName = (scope: string): string => `jitscope-site-${scope}`;
