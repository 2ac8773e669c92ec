import { versionPattern } from '../../model/values/version.ts';
import type { KubeClient } from '../client/client.ts';

export const serverVersion = async (client: KubeClient, signal: AbortSignal): Promise<string> =>
  (await client.call<{ gitVersion: string }>('GET', '/version', { signal, timeoutMs: 10_000 })).gitVersion;

/** Returns undefined for a version in a form that Sluice cannot compare with others. */
export async function comparableVersion(client: KubeClient, signal: AbortSignal): Promise<string | undefined> {
  const version = await serverVersion(client, signal);
  return versionPattern.test(version) ? version : undefined;
}
