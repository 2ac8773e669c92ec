import { QueryCache, QueryClient, queryOptions, useQuery } from '@tanstack/react-query';
import type { InputOf, ResponseOf, RouteKey } from '../../src/server/api/client.ts';
import { callApi, isClientError } from './client.ts';
import { requestTimeoutMs } from './connection.ts';
import type { ApiControl } from './types.ts';

/** Queries are never retried and never go stale by themselves. live-updates.ts decides when to refetch them. */
export const queryClient = new QueryClient({
  // A refusal, as for a cluster that has been deleted, is the new answer. Only an outage leaves the old one in place.
  queryCache: new QueryCache({
    onError: (error, query) => isClientError(error) && query.setState({ data: undefined }),
  }),
  defaultOptions: {
    queries: { staleTime: Infinity, gcTime: 30_000, retry: false, networkMode: 'always', refetchOnWindowFocus: false },
    mutations: { networkMode: 'always' },
  },
});

type GetRouteKey = Extract<RouteKey, `GET ${string}`>;

export const apiQuery = <Key extends GetRouteKey>(key: Key, input: InputOf<Key>) =>
  queryOptions<ResponseOf<Key>>({
    queryKey: [key, input],
    queryFn: ({ signal }) => callApi(key, input, AbortSignal.any([signal, AbortSignal.timeout(requestTimeoutMs)])),
  });

export const useApiQuery = <Key extends GetRouteKey>(key: Key, input: InputOf<Key>) => useQuery(apiQuery(key, input));

export const useIsOperator = (): boolean => useApiQuery('GET /me', {}).data?.role === 'operator';

/** Returns the controls that would have an effect now, or none if the user is not an operator. */
export function useAvailableControls(query: { change?: string; cluster?: string; control?: 'skip' }): ApiControl[] {
  const isOperator = useIsOperator();
  const { data } = useQuery({ ...apiQuery('GET /offers', { query }), enabled: isOperator });
  return (isOperator && data?.items) || [];
}
