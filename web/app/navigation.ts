import { useEffect, useRef } from 'react';
import { rememberPosition, returningPosition } from '../lib/scroll-positions.ts';

const restoreMs = 5000;

/** Scrolls to `top` once the page has loaded enough to be that long. Gives up when the user scrolls, or `signal` aborts. */
function scrollWhenLoaded(top: number, signal: AbortSignal): void {
  const observer = new ResizeObserver(() => scrollTo(0, top));
  const stop = () => observer.disconnect();
  observer.observe(document.body);
  for (const type of ['wheel', 'touchstart', 'keydown', 'pointerdown']) addEventListener(type, stop, { signal });
  AbortSignal.any([signal, AbortSignal.timeout(restoreMs)]).addEventListener('abort', stop);
}

/**
 * Does what a page load would when the path changes: it focuses `main`, and scrolls to the top, or after Back to where
 * the user was. Returns the ref for `main`.
 */
export function useScrollOnNavigation(path: string) {
  const main = useRef<HTMLElement>(null);
  const shownPath = useRef(path);
  useEffect(() => {
    const left = new AbortController();
    if (shownPath.current !== path) {
      shownPath.current = path;
      const top = returningPosition('window');
      if (top > 0) scrollWhenLoaded(top, left.signal);
      else scrollTo(0, 0);
      main.current?.focus({ preventScroll: true });
    }
    const remember = () => location.pathname === path && rememberPosition('window', scrollY);
    addEventListener('scroll', remember, { signal: left.signal, passive: true });
    return () => left.abort();
  }, [path]);
  return main;
}
