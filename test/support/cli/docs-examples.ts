// This file reads the pages of the documentation, and the examples in them.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'shell-quote';
import { expect } from 'vitest';
import { packageRoot } from '../../../src/system/process/package.ts';

export const pages = [
  ...readdirSync(packageRoot),
  ...readdirSync(join(packageRoot, 'docs'), { recursive: true }).map((name) => `docs/${name}`),
].filter((name) => name.endsWith('.md'));

/** This folder holds the files that the documented commands name. */
export const readersFolder = join(packageRoot, 'test/fixtures/reader');

const textOf = (page) => readFileSync(join(packageRoot, page), 'utf8');

const fence = /^```(\w*)\n(.*?)^```$/gms;

export const proseOf = (page) => textOf(page).replaceAll(fence, '');

export const blocksOf = (page, ...languages) =>
  [...textOf(page).matchAll(fence)].flatMap(([, language, text]) => (languages.includes(language) ? text : []));

/** Returns the calls of sluice in a line of shell. Brackets around optional flags are dropped, and so is a `…`. */
function callsIn(line) {
  const plain = line.replaceAll(/\[(--[^\]]*)\]/g, '$1').replaceAll(' …', '');
  const parts = [{ words: [] }];
  for (const token of parse(plain, (variable) => variable)) {
    if (typeof token === 'string') parts.at(-1).words.push(token);
    else if (token.op === 'glob') parts.at(-1).words.push(token.pattern);
    else if (token.op) parts.push({ after: token.op, words: [] });
  }
  return parts.flatMap(({ after, words }, index) => {
    const [program, ...rest] = words.slice(words.findIndex((word) => !/^\w+=/.test(word)));
    const next = parts[index + 1];
    const into = next?.after === '>' ? next.words[0] : undefined;
    return program === 'sluice' ? { line, words: rest, isFed: after === '|', into } : [];
  });
}

/** Returns a page's complete commands in order. A command after a prompt has its output in `shown`. */
export function examplesOf(page) {
  const typed = [...textOf(page).matchAll(fence)].flatMap(([, language, text]) => {
    if (language === 'sh') return text.replaceAll('\\\n', ' ').split('\n').flatMap(callsIn);
    const [, line, shown] = /^\$ (.*?)\n(.*)/s.exec(text) ?? [];
    return line ? callsIn(line).map((call) => ({ ...call, shown })) : [];
  });
  return [...typed, ...[...textOf(page).matchAll(/Example: `(.+)`/g)].flatMap(([, line]) => callsIn(line))];
}

/** Returns the commands within sentences and tables, which may lack their arguments. */
export const mentionsOf = (page) =>
  [...proseOf(page).matchAll(/`([^`]+)`/g)].flatMap(([, span]) =>
    /\bsluice\s/.test(span) ? callsIn(span.replaceAll('\\|', '|').replaceAll('\n', ' ')) : [],
  );

const linesOf = (text) => text.split('\n').flatMap((line) => line.trim().replaceAll(/\s+/g, ' ') || []);

/**
 * Checks that the lines a page shows were printed, in that order. A page may leave lines out, and cut one short with
 * `…`.
 */
export function expectShown(printed, shown) {
  const wanted = linesOf(shown);
  const isLike = (line, model) => (model.endsWith('…') ? line.startsWith(model.slice(0, -1)) : line === model);
  const found = [];
  for (const line of linesOf(printed)) {
    const next = wanted[found.length];
    if (next && isLike(line, next)) found.push(next);
  }
  expect(found, `what was printed:\n${printed}`).toEqual(wanted);
}
