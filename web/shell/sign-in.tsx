import { useQuery } from '@tanstack/react-query';
import { type SubmitEvent, useEffect } from 'react';
import { beginSignIn, problemOf } from '../api/oidc.ts';
import { readOf } from '../api/reads.ts';
import { setSession, signInWith } from '../api/session.ts';
import { State } from '../parts/state.tsx';
import { Brand } from './brand.tsx';

export function SignIn({ problem }: { problem?: string }) {
  const { data, error } = useQuery(readOf('GET /sign-in', {}));
  const { oidc, kubernetes } = data ?? {};
  const trouble = problem ?? error?.message;
  useEffect(() => {
    document.title = 'Sign in · Sluice';
  }, []);
  const submit = (event: SubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    signInWith(String(new FormData(event.currentTarget).get('token')));
  };
  return (
    <main className="sign-in">
      <form className="card" onSubmit={submit}>
        <Brand />
        <h1>Sign in</h1>
        {trouble && (
          <p role="alert">
            <State state="Failed">Not signed in:</State> {trouble}.
          </p>
        )}
        {oidc && (
          <button
            type="button"
            className="primary"
            onClick={() => beginSignIn(oidc).catch((cause) => setSession({ problem: problemOf(cause) }))}
          >
            Continue with {new URL(oidc.issuer).host}
          </button>
        )}
        <label className="field">
          Token
          <input name="token" type="password" required autoComplete="off" />
        </label>
        <button type="submit" className={oidc ? undefined : 'primary'}>
          Sign in with the token
        </button>
        <p className="muted small">
          An operator makes one with <code>sluice token create</code>.
          {kubernetes && ' A token that the hub accepts will do too.'}
        </p>
      </form>
    </main>
  );
}
