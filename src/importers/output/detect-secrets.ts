import { lintSource } from '@secretlint/core';
import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import { mapScalars } from '../../model/secrets/secret-values.ts';
import type { Mapping } from '../../model/values/merge.ts';

/** This is the recommended preset without the rule that lets a comment in the text switch the other rules off. */
const config = {
  rules: rules.filter(({ meta }) => !meta.id.endsWith('filter-comments')).map((rule) => ({ id: rule.meta.id, rule })),
};

/** Returns the strings among `values` in which secretlint finds a credential, such as a GitHub token or a Slack webhook. */
export async function detectSecrets(values: readonly Mapping[]): Promise<Set<string>> {
  const texts = new Set<string>();
  mapScalars(values, (scalar) => typeof scalar === 'string' && texts.add(scalar));
  // secretlint keeps the timings of every call for the life of the process, so all texts are checked in one call.
  const source = { content: [...texts].join('\n'), filePath: 'values', contentType: 'text' } as const;
  const { messages } = await lintSource({ source, options: { config, noPhysicFilePath: true } });
  const isFound = new Uint8Array(source.content.length);
  for (const { range } of messages) isFound.fill(1, range[0], range[1]);
  const found = new Set<string>();
  let start = 0;
  for (const text of texts) {
    if (isFound.subarray(start, start + text.length).includes(1)) found.add(text);
    start += text.length + 1;
  }
  return found;
}
