// Works out what one cluster is rendered from: the inputs that its revision pinned, with its edits on top.

import type { Labelled } from '../../model/expressions/expression.ts';
import { selects } from '../../model/expressions/selector.ts';
import { resultOf, substituteIfPossible } from '../../model/expressions/substitution.ts';
import type { DeliverySpec, DeliveryStatus } from '../../model/resources/delivery.ts';
import {
  formatSecretKey,
  type InputUse,
  type LabelEdit,
  parseSecretKey,
  type SecretPins,
  withChanges,
} from '../../model/resources/inputs.ts';
import { resourceName } from '../../model/resources/resource.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import { canonicalJson } from '../../model/values/digest.ts';

/** A cluster's name, labels and variables as they are rendered, and the versions of its Secrets. */
export interface Inputs extends Labelled {
  readonly secrets: SecretPins;
}

/** One cluster as it is now, with the labels and variables that its Delivery has recorded. */
export interface Recorded {
  readonly cluster: Labelled;
  readonly spec: Pick<DeliverySpec, 'labels' | 'labelEdits'> | undefined;
}

export const labelEditOf = (spec: Recorded['spec'], { spec: edit }: Rollout): LabelEdit | undefined =>
  spec?.labelEdits?.find(({ revision, fingerprint }) => revision === edit.revision && fingerprint === edit.fingerprint);

/**
 * Returns the inputs of `revision` with `edits`, oldest first, on top. Edits from before the revision are ignored,
 * since the revision pinned what they changed.
 */
export function inputsOf({ cluster, spec }: Recorded, revision: Rollout, edits: readonly Rollout[]): Inputs {
  const snapshot = spec?.labels?.findLast((each) => each.revision <= revision.spec.revision);
  const later = edits.filter((edit) => edit.spec.revision > revision.spec.revision);
  const { labels, vars } = later
    .flatMap((edit) => labelEditOf(spec, edit) ?? [])
    .reduce(withChanges, snapshot ?? cluster);
  return {
    name: cluster.name,
    labels,
    vars,
    secrets: Object.assign({}, revision.spec.secrets, ...later.map((edit) => edit.spec.secrets)),
  };
}

export const keysAsWritten = ({ secrets = [], optionalSecrets = [] }: InputUse): string[] => [
  ...secrets,
  ...optionalSecrets,
];

/** Fills in the keys of Secrets for one cluster. A name that cannot be filled is left out, and fails later. */
export const keysFor = (keys: readonly string[], cluster: Labelled): string[] =>
  keys.flatMap((secretKey) => {
    const { name, key } = parseSecretKey(secretKey);
    if (!name.includes('${{')) return secretKey;
    const filled = substituteIfPossible(name, cluster);
    return resourceName.safeParse(filled).success ? formatSecretKey({ name: filled, key }) : [];
  });

/** Returns the versions of the Secrets that one part of a revision is rendered from. */
export const versionsReadBy = (use: InputUse, inputs: Inputs): (string | undefined)[] =>
  keysFor(keysAsWritten(use), inputs).map((key) => inputs.secrets[key]);

function whatIsRead(uses: readonly InputUse[], inputs: Inputs): string {
  const parts = uses.map((use) => {
    const { selector = {}, expressions = [] } = use;
    if (!selects(selector, inputs)) return null;
    const results = expressions.map((expression) => resultOf(expression, inputs));
    return [results.map(({ value }) => ({ value })), versionsReadBy(use, inputs)];
  });
  return canonicalJson(parts);
}

/** Returns whether the revision's content would render differently from these two sets of inputs. */
export const rendersDifferently = ({ spec: { uses = [] } }: Rollout, one: Inputs, other: Inputs): boolean =>
  whatIsRead(uses, one) !== whatIsRead(uses, other);

/** Returns the inputs with the labels and variables that the cluster has now. */
export const withCurrentData = (inputs: Inputs, { labels, vars }: Labelled): Inputs => ({ ...inputs, labels, vars });

/** Returns the edits that the cluster has, or is being given. */
export const editsOn = (status: DeliveryStatus | undefined, edits: readonly Rollout[]): Rollout[] =>
  edits.filter(({ spec }) =>
    status?.edits?.some(({ revision, wanted }) => revision === spec.revision && wanted?.intent === 'Deliver'),
  );
