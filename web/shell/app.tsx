import { useQuery } from '@tanstack/react-query';
import { Component, type ReactNode, useEffect } from 'react';
import { isRefusal } from '../api/client.ts';
import { readOf, reads } from '../api/reads.ts';
import { session, setSession } from '../api/session.ts';
import { useCell } from '../cell.ts';
import { Failure, Loading } from '../parts/page.tsx';
import { Shell } from './shell.tsx';
import { SignIn } from './sign-in.tsx';

const retryMs = 2000;

// One user's answers must not be shown to the next.
session.follow(() => {
  if (!session.get().credential) reads.clear();
  else void reads.invalidateQueries({ queryKey: ['GET /me'] }, { cancelRefetch: false });
});

export function App() {
  const { credential, problem } = useCell(session);
  return <Net>{credential ? <SignedIn /> : <SignIn problem={problem} />}</Net>;
}

function SignedIn() {
  const { data, error } = useQuery({
    ...readOf('GET /me', {}),
    refetchInterval: ({ state }) => !state.data && retryMs,
    refetchIntervalInBackground: true,
  });
  useEffect(() => {
    if (isRefusal(error)) setSession({ problem: error.message });
  }, [error]);
  if (data) return <Shell actor={data.actor} role={data.role} />;
  return <main>{error ? <Failure error={error} /> : <Loading />}</main>;
}

const reloadMs = 60_000;

/** A page on a wall outlives its server's release, and nobody is there to reload it if it then fails to draw. */
class Net extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError = (error: Error) => ({ error });

  override componentDidCatch(): void {
    setTimeout(() => location.reload(), reloadMs);
  }

  override render(): ReactNode {
    const { error } = this.state;
    if (!error) return this.props.children;
    return (
      <main>
        <Failure error={new Error(`The page failed, and reloads in a minute: ${error.message}`)} />
      </main>
    );
  }
}
