import type { TokenSource } from '../../kube/auth/kubeconfig.ts';

interface IssuedToken {
  readonly token: string;
  readonly expiresAt: number;
}

const marginMs = 60_000;

/**
 * Caches the token from `issue`, and renews it a minute before it expires or when it is refused. Only one call runs at
 * a time.
 */
export function createTokenSource(identity: string, issue: () => Promise<IssuedToken>): TokenSource {
  let held: IssuedToken | undefined;
  let asking: Promise<IssuedToken> | undefined;
  return {
    identity,
    async get() {
      if (held && Date.now() < held.expiresAt - marginMs) return held.token;
      asking ??= issue().finally(() => {
        asking = undefined;
      });
      held = await asking;
      return held.token;
    },
    reject(token) {
      if (held?.token === token) held = undefined;
    },
  };
}
