import { useSearchParams } from 'wouter';

type QueryParams = Record<string, string | number | boolean | undefined>;

function withQuery(path: string, query: QueryParams): string {
  const entries = Object.entries(query).filter(([, value]) => value !== undefined && value !== '');
  const search = new URLSearchParams(entries.map(([name, value]) => [name, String(value)]));
  return search.size > 0 ? `${path}?${search}` : path;
}

export const urlFor = {
  change: (change: string, params: { scope?: string; revision?: number; stage?: string; pass?: string } = {}) =>
    withQuery(`/changes/${change}`, { ...params, scope: params.scope === 'all' ? undefined : params.scope }),
  cluster: (name: string) => `/clusters/${encodeURIComponent(name)}`,
  fleet: (params: { fleet?: string; health?: string; search?: string } = {}) => withQuery('/fleet', params),
  audit: (params: { change?: string; cluster?: string; object?: string } = {}) => withQuery('/audit', params),
  timetable: (change?: string) => withQuery('/timetable', { change }),
};

/**
 * Reads and edits the URL's query. A page keeps all its filters and selections there, so that a link shows the same to
 * whoever opens it. `linkTo` returns the edited URL, and `setParams` goes there without a new history entry.
 */
export function useUrlParams<Name extends string>() {
  const [search, setSearch] = useSearchParams();
  const params = Object.fromEntries(search) as Partial<Record<Name, string>>;
  const linkTo = (edit: Partial<Record<Name, string>>) => withQuery(location.pathname, { ...params, ...edit });
  const setParams = (edit: Partial<Record<Name, string>>) =>
    setSearch(new URL(linkTo(edit), location.origin).searchParams, { replace: true });
  return { params, linkTo, setParams };
}
