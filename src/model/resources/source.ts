import { z } from 'zod';
import { optionalReason } from '../reporting/reason.ts';
import { commit } from '../values/commit.ts';
import { durationUpTo, parseDuration } from '../values/duration.ts';
import { conditionFields } from './conditions.ts';
import { type ResourceType, type Stored, timestamp } from './resource.ts';
import { secretNameRef, secretReference } from './secret.ts';
import { gitLocation, httpsUrl, ociLocation, pathInRepository } from './source-location.ts';

/** `source sync` sets this annotation to a new value. The Source is then applied again, even at the same commit. */
export const syncRequestAnnotation = 'sluice.dev/sync-request';
/** A webhook sets this annotation to a new value. The leader then polls at once, whichever replica was called. */
export const pollRequestAnnotation = 'sluice.dev/poll-request';

const fromSecret = (description: string) =>
  z.strictObject({ secretRef: secretNameRef.describe(description) }).optional();

const spec = z
  .strictObject({
    git: gitLocation.optional(),
    oci: ociLocation.optional(),
    paths: z
      .array(pathInRepository)
      .min(1)
      .max(100)
      .optional()
      .describe('Files and folders, each read as -f reads it. By default, the root.'),
    recursive: z.boolean().optional().describe('Read the subfolders of paths too, as -R does.'),
    interval: durationUpTo('24h').optional().describe('The time between two polls. The default is 1m.'),
    prune: z
      .boolean()
      .optional()
      .describe('Delete the resources that the files no longer have. A deleted change is withdrawn stage by stage.'),
    decryption: fromSecret('A Secret with SOPS keys: age identities as *.agekey, and PGP private keys as *.asc.'),
    verify: fromSecret(
      'A Secret with the public keys of those who may sign. For git: *.asc (PGP) and *.sshpub. For oci: *.pub (cosign).',
    ),
    webhook: fromSecret('A Secret whose key "token" is the secret of the webhook.'),
    commitStatus: z
      .strictObject({
        provider: z.enum(['github', 'gitlab', 'gitea']),
        secretRef: secretNameRef.describe('A Secret with an access token, under "token", "bearerToken" or "password".'),
        address: httpsUrl.optional().describe("The root of the host's API, if it cannot be derived from git.url."),
      })
      .optional()
      .describe("Report each change's stages as statuses of its commit."),
  })
  .refine(({ git, oci }) => !git !== !oci, 'needs exactly one of git and oci')
  .refine(({ oci, commitStatus }) => !(oci && commitStatus), {
    path: ['commitStatus'],
    message: 'needs git, since an OCI artifact has no commit to report on',
  });
export type SourceSpec = z.infer<typeof spec>;

const status = z.object({
  ...conditionFields,
  state: z.enum(['Ready', 'Failing']).optional(),
  ...optionalReason,
  applied: commit
    .extend({
      time: timestamp,
      specDigest: z.string().describe("A digest of the Source's spec at that time."),
      summary: z.string(),
      warnings: z.array(z.string()).optional().describe('The first of the warnings that apply would have printed.'),
    })
    .optional()
    .describe('The last commit that was applied.'),
  refused: commit.optional().describe('The newest commit, if it was read and could not be applied.'),
  applying: commit
    .optional()
    .describe('The resources of this commit are being stored. No rollout moves until all of them are.'),
  handledSyncRequest: z.string().optional().describe('The last request of source sync that has been answered.'),
  commitStatuses: z
    .object({
      sent: z
        .record(z.string(), z.array(z.string()))
        .describe('For each commit and change, the statuses that the host has.'),
      error: z.string().optional(),
    })
    .optional(),
});
export type SourceStatus = z.infer<typeof status>;
export type Source = Stored<SourceSpec, SourceStatus>;

/** A Source is a Git repository or an OCI artifact, which Sluice reads and applies as `apply --set NAME` would. */
export const sourceType: ResourceType<SourceSpec, SourceStatus> = {
  kind: 'Source',
  plural: 'sources',
  shortNames: [],
  columns: { State: '.status.state', Commit: '.status.applied.id', Reason: '.status.reason' },
  author: 'user',
  spec,
  status,
  references: (spec) => [
    ...(['git', 'oci', 'decryption', 'verify', 'commitStatus'] as const).flatMap((field) =>
      secretReference(spec[field]?.secretRef, [field, 'secretRef']),
    ),
    ...secretReference(spec.webhook && { ...spec.webhook.secretRef, key: 'token' }, ['webhook', 'secretRef']),
  ],
};

export const intervalMsOf = ({ interval = '1m' }: SourceSpec): number => parseDuration(interval);

/** Returns whether `source sync` has asked for a read that has not ended yet. */
export const hasSyncRequest = ({ metadata, status }: Source): boolean =>
  ![undefined, status?.handledSyncRequest].includes(metadata.annotations?.[syncRequestAnnotation]);
