import type { UseQueryResult } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { isNotFound } from '../../api/client.ts';
import { StateLabel } from '../status/state-label.tsx';
import { Message } from '../text/message.tsx';

import './query-states.css';

export function EmptyState({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="card notice">
      <strong>{title}</strong>
      {children && <p className="muted">{children}</p>}
    </div>
  );
}

export function ErrorState({ error }: { error: Error }) {
  return (
    <div className="card notice" role="alert">
      <StateLabel state="Error">{isNotFound(error) ? 'Not found' : 'Could not load this data'}</StateLabel>
      <p className="muted">
        <Message text={error.message} />
      </p>
    </div>
  );
}

export const LoadingState = () => <div className="card loading" role="status" aria-label="Loading" />;

/**
 * Renders a query's data, its error, or a placeholder. Data stays on the page when a refetch fails, and a banner then
 * says that the page is stale.
 */
export function QueryResult<Data>({
  query,
  ifNotFound,
  children,
}: {
  query: UseQueryResult<Data>;
  ifNotFound?: ReactNode;
  children(data: Data): ReactNode;
}) {
  // A refetch clears the error of a query that has no data, and the message would flicker.
  const [lastError, setLastError] = useState(query.error);
  if (query.error && query.error !== lastError) setLastError(query.error);
  const error = query.error ?? (query.errorUpdateCount > 0 ? lastError : null);
  if (query.data !== undefined) return children(query.data);
  if (!error) return <LoadingState />;
  return (isNotFound(error) && ifNotFound) || <ErrorState error={error} />;
}
