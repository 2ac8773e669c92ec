import { QueryClient, queryOptions, useQuery } from '@tanstack/react-query';
import type { InputOf, ResponseOf, RouteKey } from '../../src/server/api/client.ts';
import { call } from './client.ts';
import type { Offer } from './types.ts';

/** Nothing is retried or expires here: live.ts says when to read again. */
export const reads = new QueryClient({
  defaultOptions: {
    queries: { staleTime: Infinity, gcTime: 30_000, retry: false, networkMode: 'always', refetchOnWindowFocus: false },
    mutations: { networkMode: 'always' },
  },
});

type ReadKey = Extract<RouteKey, `GET ${string}`>;

const patienceMs = 30_000;

export const readOf = <Key extends ReadKey>(key: Key, input: InputOf<Key>) =>
  queryOptions<ResponseOf<Key>>({
    queryKey: [key, input],
    queryFn: ({ signal }) => call(key, input, AbortSignal.any([signal, AbortSignal.timeout(patienceMs)])),
  });

export const useRead = <Key extends ReadKey>(key: Key, input: InputOf<Key>) => useQuery(readOf(key, input));

export const useIsOperator = (): boolean => useRead('GET /me', {}).data?.role === 'operator';

/** The controls that would have an effect now. Whoever may not send them is offered none. */
export function useOffers(query: { change?: string; cluster?: string }): Offer[] {
  const isOperator = useIsOperator();
  const { data } = useQuery({ ...readOf('GET /offers', { query }), enabled: isOperator });
  return (isOperator && data?.items) || [];
}
