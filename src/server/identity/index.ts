import type { KubeClient } from '../../kube/client/client.ts';
import type { Runtime } from '../../operations/runtime/runtime.ts';
import type { Authenticator, SignIn } from './authenticator.ts';
import { generatedTokens } from './generated.ts';
import { HubReviews } from './kubernetes.ts';
import { type OidcSettings, OidcTokens } from './oidc.ts';

export type Oidc = OidcSettings & { readonly scopes: readonly string[] };

/**
 * Returns the ways of signing in to a server. The hub comes last, so it never sees a token that was meant for another.
 */
export function authenticatorsOf(
  runtime: Runtime,
  { hub, oidc }: { hub?: KubeClient; oidc?: Oidc },
): { signIn: SignIn; authenticators: Authenticator[] } {
  return {
    signIn: {
      token: true,
      kubernetes: hub !== undefined,
      oidc: oidc && { issuer: oidc.issuer, clientId: oidc.clientId, scopes: [...oidc.scopes] },
    },
    authenticators: [
      generatedTokens(runtime),
      ...(oidc ? [new OidcTokens(oidc, runtime.clock)] : []),
      ...(hub ? [new HubReviews(hub, runtime)] : []),
    ],
  };
}
