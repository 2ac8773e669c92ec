// Reads the end of a container's log, and masks the secrets in it.

import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import pLimit from 'p-limit';
import { type FailedContainer, hasExited } from '../model/kubernetes/failed-container.ts';
import { type KubeList, pathOf, pods, secrets } from '../model/kubernetes/objects.ts';
import { decodeData, type KubeSecret } from '../model/kubernetes/secret-data.ts';
import { toTimestamp } from '../model/resources/resource.ts';
import { maskSecrets } from '../model/secrets/redact.ts';
import { secretValuesIn } from '../model/secrets/secret-values.ts';
import { isMapping } from '../model/values/merge.ts';
import { hasStatus, unlessForbidden } from './client/client.ts';
import type { KubeSession } from './connections.ts';
import { containersOf, type PodWithStatus } from './health/decide/pods.ts';

const shown = { lines: 20, characters: 4000 };

/** Far more is read than is shown, so that a secret which begins before the shown part is found whole. */
const read = { lines: 200, bytes: 64 * 1024 };

/** After a quick second crash, the pod's status still names the first run for a moment, although that has been removed. */
const removedRunTries = 6;

/** Leaves only text that is safe on a terminal. A carriage return, as a progress bar writes it, ends a line. */
const printable = (text: string): string =>
  stripVTControlCharacters(text)
    .replaceAll(/\r\n?/g, '\n')
    .replaceAll(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, '\uFFFD');

/** Returns the last lines of a log as plain text, without `known` secrets and without what looks like a secret. */
export function maskedTailOf(log: string, known: readonly string[]): string {
  const text = printable(log).trimEnd();
  const tail = printable(log.trimEnd().slice(-shown.characters)).trimEnd().split('\n').slice(-shown.lines).join('\n');
  return maskSecrets(text, known.map(printable), { from: Math.max(0, text.length - tail.length) });
}

/** Returns the names of the Secrets that any part of a pod's spec takes a variable or a volume from. */
function secretNamesIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(secretNamesIn);
  if (!isMapping(value)) return [];
  const { name, secretName = name } = Object(value.secretKeyRef ?? value.secretRef ?? value.secret);
  return typeof secretName === 'string' ? [secretName] : Object.values(value).flatMap(secretNamesIn);
}

/** Returns the secrets that a pod is given: the data of its Secrets, if Sluice may read them, and those in its spec. */
async function secretsOfPod({ metadata, spec }: PodWithStatus, { kube, signal }: KubeSession): Promise<string[]> {
  const find = (name: string) => kube.client.find<KubeSecret>(pathOf(secrets, { ...metadata, name }), { signal });
  const found = await pLimit(4).map(new Set(secretNamesIn(spec)), (name) => unlessForbidden(find(name)));
  const inputs = [spec?.initContainers ?? [], spec?.containers ?? []].flat().map(({ env, args }) => ({ env, args }));
  return [...found.flatMap((secret) => Object.values(decodeData(secret ?? {}))), ...secretValuesIn(inputs)];
}

async function findPod({ namespace, pod }: FailedContainer, { kube, signal }: KubeSession): Promise<PodWithStatus> {
  // Judging health needs only the right to list pods, so Sluice may lack the right to get one.
  const query = { fieldSelector: `metadata.name=${pod}` };
  const list = await kube.client.call<KubeList<PodWithStatus>>('GET', pathOf(pods, { namespace }), { query, signal });
  const [found] = list.items ?? [];
  if (!found) throw new Error('the pod had been deleted');
  return found;
}

type LogQuery = { container: string; previous?: 'true'; sinceTime?: string };

/** Returns the end of the log of one run of a container, or undefined if the node has no such run. */
async function fetchLog(
  pod: PodWithStatus,
  query: LogQuery,
  { kube, signal }: KubeSession,
): Promise<string | undefined> {
  const options = { query: { ...query, tailLines: String(read.lines) }, signal };
  try {
    const log = String(await kube.client.tail(`${pathOf(pods, pod.metadata)}/log`, read.bytes, options));
    // The kubelet sends this error with the status 200.
    return log.startsWith('unable to retrieve container logs for ') ? undefined : log;
  } catch (error) {
    if (hasStatus(error, 400)) return undefined;
    if (!hasStatus(error, 403)) throw error;
    throw new Error(`Sluice lacks the permission to get pods/log in ${pod.metadata.namespace}`);
  }
}

/** Returns the end of the log of a container's failed run, or undefined if the node has removed that run. */
async function logOf(pod: PodWithStatus, failed: FailedContainer, session: KubeSession): Promise<string | undefined> {
  const { container } = failed;
  const status = containersOf(pod).find(({ name }) => name === container);
  if (!status?.containerID) throw new Error('the node reports no container that has a log');
  const logWith = (query: Omit<LogQuery, 'container'>) => fetchLog(pod, { container, ...query }, session);
  if (!hasExited(failed)) return logWith({});
  const { running, terminated } = status.state ?? {};
  // The pod's status lags, so the kubelet may already serve the next run as the present one. A first restart comes at
  // once. A later one shows in lines that are newer than the end of the failed run.
  const sinceTime = toTimestamp(Date.parse(terminated?.finishedAt ?? '') + 2000 || 0);
  const present = running ? undefined : await logWith({});
  const mayHaveRestarted = !terminated || !status.restartCount || (await logWith({ sinceTime }));
  const log = (mayHaveRestarted ? await logWith({ previous: 'true' }) : undefined) ?? present;
  // A container that could not be started has no log, and the runtime's error is in its status.
  return log === '' ? ((terminated ?? status.lastState?.terminated)?.message ?? '') : log;
}

/** Returns the masked end of the log of a container's failed run. The error says why there is none. */
export async function readContainerLog(
  failed: FailedContainer,
  known: readonly string[],
  session: KubeSession,
): Promise<string> {
  for (let tries = 1; ; tries++) {
    const pod = await findPod(failed, session);
    const log = await logOf(pod, failed, session);
    if (log !== undefined) return maskedTailOf(log, [...known, ...(await secretsOfPod(pod, session))]);
    if (tries === removedRunTries) throw new Error('the node had removed the container');
    await sleep(tries * 250, undefined, { signal: session.signal });
  }
}
