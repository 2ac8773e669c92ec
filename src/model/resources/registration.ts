import { z } from 'zod';
import type { Connection } from './connection.ts';
import { timestamp } from './resource.ts';
import type { SecretKeyRef, StoredSecret } from './secret.ts';

/**
 * The Secret key of a registration. It is kept beside the kubeconfig, so that applying a Cluster cannot stop its
 * renewal.
 */
export const registrationKey = 'sluice.registration';

const registration = z.object({
  cluster: z.string(),
  identity: z.string(),
  account: z.string(),
  tokenLifetime: z.string(),
  allowEscalation: z.boolean(),
  context: z.string().optional().describe('What it was registered with.'),
  renews: timestamp,
  expires: timestamp,
  revoked: z.boolean().optional().describe('Its account is being removed, or has been.'),
});
export type Registration = z.infer<typeof registration>;

/** A credential that Sluice has issued for itself. */
export interface Credential {
  readonly ref: SecretKeyRef;
  readonly kubeconfig: string;
  readonly registration: Registration;
}

/** Reads the credential that Sluice has issued for a connection. Returns undefined if someone else has provided it. */
export async function readCredential(
  secrets: { get(name: string): Promise<StoredSecret | undefined> },
  { secretRef: ref }: Connection,
): Promise<Credential | undefined> {
  const data = ref && (await secrets.get(ref.name))?.data;
  const [kubeconfig, text] = [data?.[ref?.key ?? ''], data?.[registrationKey]];
  if (!ref || kubeconfig === undefined || text === undefined) return undefined;
  return { ref, kubeconfig, registration: registration.parse(JSON.parse(text)) };
}
