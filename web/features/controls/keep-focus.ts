let watching: AbortController | undefined;

/**
 * Notes where an element is on the page, and returns a function that focuses it. If the element has left the page by
 * then, or leaves while it has the focus, the focus goes to what is left of its surroundings and not to the page's top.
 */
export function rememberPlace(element: HTMLElement): () => void {
  const places: HTMLElement[] = [];
  for (let each: HTMLElement | null = element; each; each = each.parentElement) places.push(each);
  const focusNearest = () => {
    // A list that has lost its last item, or a row without buttons, is still there but cannot be seen.
    const isShown = (each: HTMLElement) => each.isConnected && each.offsetHeight > 0 && each.closest('main');
    const nearest = places.find(isShown) ?? document.querySelector('main');
    if (nearest && nearest.tabIndex < 0) nearest.tabIndex = -1;
    nearest?.focus({ preventScroll: true });
    return nearest;
  };
  return () => {
    watching?.abort();
    watching = new AbortController();
    const { signal } = watching;
    let focused = focusNearest();
    const observer = new MutationObserver(() => {
      if (focused?.isConnected === false && document.activeElement === document.body) focused = focusNearest();
    });
    observer.observe(document.body, { childList: true, subtree: true });
    signal.addEventListener('abort', () => observer.disconnect());
    document.addEventListener('pointerdown', () => watching?.abort(), { signal });
  };
}
