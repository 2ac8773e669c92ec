import { z } from 'zod';
import type { Caller } from '../../model/access/roles.ts';

export const signIn = z.object({
  token: z.literal(true).describe('A token from sluice token create.'),
  kubernetes: z.boolean().describe('A token that the hub takes.'),
  oidc: z
    .object({ issuer: z.string(), clientId: z.string(), scopes: z.array(z.string()) })
    .optional()
    .describe('An ID token, which a public client gets by the code flow with PKCE.'),
});
export type SignIn = z.infer<typeof signIn>;

/** One kind of credential. */
export interface Authenticator {
  /** Whether the token is of its kind. Only the first that says so is shown it. */
  recognizes(token: string): boolean;
  /** Undefined if the token is not valid. Throws Forbidden for one that is, and carries no role. */
  identify(token: string): Promise<Caller | undefined>;
}
