import type { KubeSession } from '../../../kube/connections.ts';
import { secretValuesIn } from '../../../model/secrets/secret-values.ts';
import { objectsAndHooksOf } from '../../manifest.ts';
import { secretTextsIn } from '../../objects/spec/declared.ts';
import type { Manifest } from '../../objects/spec/manifest.ts';
import { parseReleaseKey, releaseKey } from '../../spec/release-name.ts';
import { readHistory, readRecord } from '../../storage/records.ts';
import { desiredReleaseFor, secretsToHide } from '../render/desired.ts';
import type { ReleaseRequest } from '../spec/request.ts';

/**
 * Returns the secrets that the releases' containers may know: the values from Secrets, other values that look secret,
 * and the data of the Secrets that the two newest versions have rendered, which includes generated passwords.
 */
export async function secretsOfReleases(request: ReleaseRequest, { kube, signal }: KubeSession): Promise<string[]> {
  const keys = new Set([...request.releases.map(releaseKey), ...Object.keys(request.checkpoint?.releases ?? {})]);
  const ofRelease = async (key: string): Promise<string[]> => {
    const release = parseReleaseKey(key);
    const wanted = request.releases.find((each) => releaseKey(each) === key);
    const desired = wanted && (await desiredReleaseFor(wanted, request.cluster, request.secrets));
    const ofSteps = (wanted?.steps?.list ?? []).map(async ({ chart, delivered }) => {
      const step = delivered && desiredReleaseFor({ ...delivered.release, chart }, request.cluster, request.secrets);
      // A step that cannot be filled in for this cluster has not been given to it.
      return (await step?.catch(() => undefined))?.secrets ?? [];
    });
    const newest = (await readHistory(kube.client, release, signal)).slice(-2);
    const records = await Promise.all(newest.map((version) => readRecord(kube.client, release, version, signal)));
    return [
      ...(await secretsToHide(request, { ...release, desired })),
      ...(await Promise.all(ofSteps)).flat(),
      ...secretValuesIn(records.map((record) => record?.config)),
      ...records.flatMap(objectsAndHooksOf).flatMap((object) => secretTextsIn(object as Manifest)),
    ];
  };
  return (await Promise.all([...keys].map(ofRelease))).flat();
}
