import type { ChangeKind } from '../../changes/kind.ts';
import type { LoadedBundle, LoadedResource } from '../../load/bundle.ts';
import { userTypes } from '../../load/user-types.ts';
import { nullPlaceholder } from '../../model/expressions/substitution.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { warning } from '../../model/reporting/reason.ts';
import { newResource, type Resource } from '../../model/resources/resource.ts';
import { isDecryptedSecretName } from '../../model/secrets/decrypted.ts';
import { titleOf } from '../../model/validation/consistency.ts';
import { splitContent } from '../../system/files/content-parts.ts';
import { inlineSecretProblems } from '../apply/inline-secrets.ts';

export interface RenderRequest {
  readonly bundle: LoadedBundle;
  /** Whether Secrets are included. By default they are left out. */
  readonly secrets?: boolean;
  /** The hub's namespace, which those Secrets get. */
  readonly namespace?: string;
}

export interface RenderedResources {
  readonly items: object[];
  readonly findings: Finding[];
}

/** The annotations of one object may hold this much, and `kubectl apply` keeps a copy of the object in them. */
const annotationBytes = 256 * 1024;

const inlineSecretRefusal =
  'contains the data of a Secret; put this manifest in a Secret of its own and refer to it with secretRef, or add --secrets to print it';

const encryptedRefusal =
  'is encrypted with SOPS, and its plaintext is never printed; let a Source read these files, or store them with sluice apply --hub';

/**
 * Turns a bundle into self-contained resources. It reads no state, so the same files always give the same result. Load
 * the bundle without `decrypt`, so that it holds no plaintext of encrypted files.
 */
export async function render(
  kinds: readonly ChangeKind[],
  { bundle, secrets: showsSecrets, namespace }: RenderRequest,
): Promise<RenderedResources> {
  if (bundle.problems.length > 0) throw new InvalidInput(bundle.problems);
  // Without --secrets, a Secret that the files declare is left out, whether or not it is encrypted.
  const encrypted = bundle.undecrypted?.filter(({ secrets }) => showsSecrets || secrets.some(isDecryptedSecretName));
  if (encrypted?.length) throw new InvalidInput(encrypted.map(({ file }) => ({ file, message: encryptedRefusal })));
  const inline = showsSecrets ? [] : inlineSecretProblems(kinds, bundle, inlineSecretRefusal);
  if (inline.length > 0) throw new InvalidInput(inline);
  const byDigest = [...bundle.content].sort(([a], [b]) => a.localeCompare(b));
  const parts = await Promise.all(byDigest.map(([, bytes]) => splitContent(bytes)));
  const resources = userTypes(kinds).flatMap((type) =>
    bundle.resources.filter((each) => each.type === type).map(tidied),
  );
  const secrets = bundle.secrets.map(({ name, data }) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name, namespace },
    stringData: data,
  }));
  const [shown, hidden] = showsSecrets ? [secrets, []] : [[], secrets];
  const findings = [
    ...bundle.findings,
    ...hidden.map(({ metadata }) =>
      warning(
        'SecretLeftOut',
        `Secret/${metadata.name}`,
        `This Secret was not printed. ${namespace ? "Create it in the hub's namespace" : 'Apply it together with these resources'}, or add --secrets.`,
      ),
    ),
    ...resources
      .filter((resource) => Buffer.byteLength(JSON.stringify(resource)) > annotationBytes)
      .map((resource) =>
        warning(
          'LargeResource',
          titleOf(resource),
          'This resource is larger than 256 KiB, so apply it with: kubectl apply --server-side',
        ),
      ),
  ];
  return { items: [...parts.flat(), ...shown, ...resources], findings };
}

/**
 * Replaces each null in a resource's spec with a placeholder. Only values and inline manifests have nulls. A null in
 * values removes a default of the chart, and client-side `kubectl apply` would drop it.
 */
export function withoutNulls(resource: object): object {
  if (!('spec' in resource)) return resource;
  return {
    ...resource,
    spec: JSON.parse(JSON.stringify(resource.spec, (_, value) => (value === null ? nullPlaceholder : value))),
  };
}

/** Drops empty annotations, and parses the spec again to put its fields in the schema's order. */
function tidied({ type, resource }: LoadedResource): Resource {
  const { annotations = {}, ...bare } = resource.metadata;
  return newResource(
    type,
    Object.keys(annotations).length > 0 ? resource.metadata : bare,
    type.spec.parse(resource.spec),
  );
}
