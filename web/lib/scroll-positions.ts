// Remembers where each page and its lists were scrolled to, so that Back and Forward return there. The browser cannot,
// since it would scroll before the data has loaded.

type Positions = Readonly<Record<string, number>>;

const byUrl = new Map<string, Positions>();
let returning: { url: string; positions?: Positions } | undefined;

const currentUrl = (): string => location.pathname + location.search;

history.scrollRestoration = 'manual';
addEventListener('popstate', () => {
  returning = { url: currentUrl(), positions: byUrl.get(currentUrl()) };
});
// wouter sends this event when a link is followed.
addEventListener('pushState', () => {
  returning = undefined;
  byUrl.delete(currentUrl());
});

export function rememberPosition(name: string, position: number): void {
  byUrl.set(currentUrl(), { ...byUrl.get(currentUrl()), [name]: position });
}

/** Returns the position that was remembered for this page if the user has come back to it, and otherwise 0. */
export const returningPosition = (name: string): number =>
  (returning?.url === currentUrl() && returning.positions?.[name]) || 0;
