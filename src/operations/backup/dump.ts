import { z } from 'zod';
import type { ChangeKind } from '../../changes/kind.ts';
import { isInvalidPattern } from '../../model/expressions/pattern.ts';
import { InvalidInput, messageOf, type Problem } from '../../model/reporting/errors.ts';
import { auditEvent } from '../../model/reporting/report.ts';
import { contentDigest } from '../../model/resources/content.ts';
import { apiVersion, type ResourceType, resourceName, timestamp } from '../../model/resources/resource.ts';
import { secretKey } from '../../model/resources/secret.ts';
import { InlineSecretSplitter } from '../../model/secrets/inline-secret.ts';
import { asProblem, check } from '../../model/validation/schema-errors.ts';
import { digestOf } from '../../model/values/digest.ts';
import { labels } from '../../model/values/labels.ts';
import { refuseNewerFormat } from '../../store/format.ts';
import { decompressContent } from '../../system/files/content-parts.ts';
import { withoutInlineSecrets } from '../apply/inline-secrets.ts';
import { storedTypes } from '../runtime/stored-types.ts';

/** A dump is read as one string, and a string in V8 has at most 512 MiB. */
export const maxDumpBytes = 500 * 1024 * 1024;

/** Every format of a dump, however new, has these fields. */
const dumpHeader = z.object({ kind: z.literal('SluiceDump'), format: z.int().min(1) });

const dumpedResource = z.object({
  apiVersion: z.literal<string>(apiVersion),
  kind: z.string(),
  metadata: z.object({
    name: resourceName,
    labels: labels.optional(),
    annotations: z.record(z.string(), z.string()).optional(),
    finalizers: z.array(z.string()).optional(),
    generation: z.int(),
    creationTimestamp: timestamp,
    deletionTimestamp: timestamp.optional(),
  }),
  spec: z.unknown(),
  status: z.unknown().optional(),
});
export type DumpedResource = z.infer<typeof dumpedResource>;

const dump = dumpHeader.extend({
  exported: timestamp,
  resources: z.array(dumpedResource),
  content: z.record(contentDigest, z.string()).describe('Gzipped, in base64.'),
  secrets: z
    .array(
      z.object({
        name: z.string().min(1),
        version: z.string().optional(),
        set: z.string().optional(),
        data: z.record(secretKey, z.string()).optional(),
      }),
    )
    .describe('Only their names, unless more was asked for.'),
  events: z.array(auditEvent).describe('Oldest first.'),
});
export type Dump = z.infer<typeof dump>;

export interface OpenedDump extends Omit<Dump, 'content'> {
  /** This identifies the dump, however its file was saved. */
  readonly id: string;
  readonly content: readonly Buffer[];
}

/** Checks all of a dump, so that nothing is restored from one that is damaged. Throws InvalidInput or Refused. */
export async function openDump(file: string, text: string, kinds: readonly ChangeKind[]): Promise<OpenedDump> {
  const types = storedTypes(kinds);
  const parsed = tryJson(text);
  const format = dumpHeader.safeParse(parsed).data?.format;
  if (format === undefined) {
    throw new InvalidInput([{ file, message: 'this is not a complete file from sluice export' }]);
  }
  refuseNewerFormat(file, format);
  const { value, mistakes } = check(dump, parsed);
  if (!value) throw new InvalidInput(mistakes.map((each) => ({ file, ...asProblem(each) })));
  const problems = value.resources.flatMap((resource) => resourceProblems(resource, types));
  const content = new Map<string, Buffer>();
  for (const [digest, base64] of Object.entries(value.content)) {
    await decompressContent(Buffer.from(base64, 'base64'), digest).then(
      (bytes) => content.set(digest, bytes),
      (error) => problems.push({ message: messageOf(error) }),
    );
  }
  if (problems.length > 0) throw new InvalidInput(problems.map((problem) => ({ file, ...problem })));
  // A dump of format 1 has the data of inline Secrets in its Addons and revisions.
  const splitter = new InlineSecretSplitter((digest) => content.get(digest));
  const resources = withoutInlineSecrets(kinds, value.resources, splitter);
  return {
    ...value,
    resources,
    content: [...splitter.inPlaceOf(content).values()],
    secrets: [...value.secrets, ...splitter.secrets],
    id: digestOf(JSON.stringify([value.exported, value.resources])),
  };
}

/** Returns undefined for invalid JSON. The parser's message is dropped, since it could quote a secret. */
function tryJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function resourceProblems(resource: DumpedResource, types: readonly ResourceType[]): Problem[] {
  const object = `${resource.kind}/${resource.metadata.name}`;
  const type = types.find(({ kind }) => kind === resource.kind);
  if (!type) return [{ object, message: 'this version of Sluice does not know its kind; upgrade Sluice' }];
  const { mistakes = [] } = check(z.object({ spec: type.spec, status: type.status.optional() }), resource);
  // An invalid pattern is restored as it was stored, and stalls its change until it is corrected.
  return mistakes.filter((each) => !isInvalidPattern(each)).map((each) => ({ object, ...asProblem(each) }));
}
