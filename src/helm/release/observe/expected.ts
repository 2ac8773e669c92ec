import { parseManifest, type RenderedObject } from '../../manifest.ts';
import type { ExpectedObject } from '../../objects/read.ts';
import { declaredByRelease } from '../../objects/spec/declared.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import type { ReleaseRecord } from '../../storage/records.ts';
import type { ReleaseOwner } from '../spec/request.ts';

/** Objects are repaired under helm's own field manager, so that its next upgrade can drop their fields. */
export const expectedObjectsOf = (
  objects: readonly RenderedObject[],
  release: ReleaseName,
  { settings }: ReleaseOwner,
): ExpectedObject[] =>
  objects.map((object) => ({
    manifest: declaredByRelease(object, release),
    manager: 'helm',
    exclusions: settings.driftExclusions ?? [],
  }));

/** Returns the objects of a release as its record declares them. */
export const expectedObjectsIn = (
  record: ReleaseRecord | undefined,
  release: ReleaseName,
  owner: ReleaseOwner,
): ExpectedObject[] => expectedObjectsOf(parseManifest(record?.manifest ?? ''), release, owner);
