import { z } from 'zod';

/** The roles of the API, from the least. Each may do all that those before it may. */
export const role = z.enum(['viewer', 'member', 'operator']);
export type Role = z.infer<typeof role>;

/** What a caller of the API may do. */
export const grant = z.object({
  role,
  fleets: z.array(z.string()).describe('The fleets whose clusters a member may edit.'),
});
export type Grant = z.infer<typeof grant>;

export const caller = grant.extend({ actor: z.string().describe('Its name in the audit log.') });
export type Caller = z.infer<typeof caller>;

export const includesRole = (held: Role, needed: Role): boolean =>
  role.options.indexOf(held) >= role.options.indexOf(needed);

/** Returns all that several grants allow together, or undefined if there are none. */
export function joinGrants(grants: readonly Grant[]): Grant | undefined {
  const highest = role.options.findLast((each) => grants.some((held) => held.role === each));
  const fleets = highest === 'member' ? [...new Set(grants.flatMap((held) => held.fleets))].sort() : [];
  return highest && { role: highest, fleets };
}
