import { useSearchParams } from 'wouter';

type Query = Record<string, string | number | boolean | undefined>;

function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== '');
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return search.size > 0 ? `${path}?${search}` : path;
}

export const addressOf = {
  change: (change: string, view: { scope?: string; revision?: number; stage?: string; pass?: string } = {}) =>
    withQuery(`/changes/${change}`, { ...view, scope: view.scope === 'all' ? undefined : view.scope }),
  cluster: (name: string) => `/clusters/${encodeURIComponent(name)}`,
  fleet: (view: { fleet?: string; health?: string; search?: string } = {}) => withQuery('/fleet', view),
  audit: (object?: string) => withQuery('/audit', { object }),
  timetable: (change?: string) => withQuery('/timetable', { change }),
};

/** What a page shows is all in its address, so that a link shows the same to whoever opens it. */
export function useView<Name extends string>() {
  const [search, setSearch] = useSearchParams();
  const view = Object.fromEntries(search) as Partial<Record<Name, string>>;
  const linkTo = (edit: Partial<Record<Name, string>>) => withQuery(location.pathname, { ...view, ...edit });
  const show = (edit: Partial<Record<Name, string>>) =>
    setSearch(new URL(linkTo(edit), location.origin).searchParams, { replace: true });
  return { view, linkTo, show };
}
