import { z } from 'zod';
import { labels } from '../../model/values/labels.ts';

/** helm keeps these labels of a release record for itself. */
const isReserved = (key: string): boolean =>
  /^(name|owner|status|version|createdAt|modifiedAt|sluice\.dev\/.*)$/.test(key);

const flag = (description: string) => z.boolean().optional().describe(description);

export const helmOptions = z.strictObject({
  createNamespace: flag('Default true.'),
  skipCRDs: flag('Do not apply crds/.'),
  skipSchemaValidation: flag('Do not check the values against values.schema.json. Needs Helm 3.16.'),
  disableOpenAPIValidation: flag("Do not check the rendered objects against the cluster's schemas."),
  disableHooks: flag('Run no hooks, on any operation.'),
  test: flag("Run the chart's Helm tests once the release is healthy. A failed test fails the revision."),
  force: flag('Replace objects on an upgrade instead of patching them.'),
  serverSideApply: flag(
    'Helm 4 only. false applies client side, as Helm 3 does. Default as the release was last applied.',
  ),
  labels: labels
    .refine(
      (given) => !Object.keys(given).some(isReserved),
      'cannot set name, owner, status, version, createdAt, modifiedAt or sluice.dev/…',
    )
    .optional()
    .describe('For the release record.'),
  description: z.string().max(512).optional().describe('Shown by helm history.'),
  maxHistory: z.int().min(0).optional().describe('How many versions helm keeps; 0 is all. Default 10.'),
  keepHistory: flag('Keep the release records after an uninstall.'),
  deletionPropagation: z
    .enum(['background', 'foreground', 'orphan'])
    .optional()
    .describe('For an uninstall. Default background.'),
});
export type HelmOptions = z.infer<typeof helmOptions>;
