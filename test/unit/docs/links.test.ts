import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Slugger from 'github-slugger';
import { expect, test } from 'vitest';
import { pages, proseOf } from '../../support/cli/docs-examples.ts';

const links = pages.flatMap((page) =>
  [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map(([, path, anchor]) => ({
    page,
    target: path ? join(dirname(page), path) : page,
    anchor,
  })),
);

function anchorsOf(page) {
  const slugger = new Slugger();
  return [...proseOf(page).matchAll(/^#+ (.+)/gm)].map(([, heading]) => slugger.slug(heading));
}

test('every link leads to a file, and to a heading in it', () => {
  const isDead = ({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
  expect(links.filter(({ anchor }) => anchor).length).toBeGreaterThan(50);
  expect(links.filter(isDead)).toEqual([]);
});

test('the README leads to every page', () => {
  const listed = links.filter(({ page }) => page === 'README.md').map(({ target }) => target);
  expect(pages.filter((page) => page !== 'README.md' && !listed.includes(page))).toEqual([]);
});
