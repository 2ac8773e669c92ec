import { expect, test } from 'vitest';
import { sourceType } from '../../../src/model/resources/source.ts';
import { statusesUrl } from '../../../src/sources/git/commit-status.ts';

const problemsOf = (spec) =>
  sourceType.spec
    .safeParse(spec)
    .error?.issues.map(({ message }) => message)
    .join('\n');
const url = 'https://git.example.com/platform/fleet.git';

test.each([
  url,
  'ssh://git@git.example.com:2222/platform/fleet.git',
  'ssh://git@[::1]/fleet.git',
  'https://dev.example.com/org/My%20Project/_git/fleet',
  'http://localhost:3000/platform/fleet',
])('%s is a Git URL', (each) => expect(problemsOf({ git: { url: each } })).toBeUndefined());

test.each([
  ['/srv/fleet.git', 'must start with https:// or ssh://'],
  ['file:///srv/fleet.git', 'must start with https:// or ssh://'],
  ['ext::sh -c id', 'must start with https:// or ssh://'],
  ['git://git.example.com/fleet.git', 'must start with https:// or ssh://'],
  ['http://git.example.com/fleet.git', 'plain http:// is allowed only to this machine'],
  ['http://localhost\\@git.example.com/fleet.git', 'must start with https:// or ssh://'],
  ['ssh://-oProxyCommand=id/fleet.git', 'must start with https:// or ssh://'],
  ['ssh://-oProxyCommand=id@host/fleet.git', 'must start with https:// or ssh://'],
  ['ssh://%2doProxyCommand/fleet.git', 'must start with https:// or ssh://'],
  ['https://token@git.example.com/fleet.git', 'must not contain a user or a password'],
  [`${url}?ref=main`, 'must not contain "?" or "#"'],
  ['git@git.example.com:platform/fleet.git', 'ssh://git@git.example.com/platform/fleet.git'],
])('%s is refused', (each, message) => expect(problemsOf({ git: { url: each } })).toContain(message));

test.each([
  [{}, 'needs exactly one of git and oci'],
  [{ git: { url, branch: 'a', tag: 'b' } }, 'may have only one of'],
  [{ git: { url, branch: '--upload-pack=id' } }, 'is not a valid name'],
  [{ git: { url, branch: 'a:b' } }, 'is not a valid name'],
  [{ git: { url, branch: 'refs/heads/main' } }, 'must be the name alone'],
  [{ git: { url, commit: '3f2a91c' } }, 'must be the whole hash'],
  [{ git: { url, semver: 'newest' } }, 'must be a range of versions'],
  [{ git: { url }, paths: ['a/../..'] }, 'must be a path inside the repository'],
  [{ oci: { url: 'oci://registry.example.com/fleet:v1' } }, 'without a tag or digest'],
  [{ oci: { url: 'oci://registry.example.com/fleet', plainHTTP: true } }, 'only for a registry on this machine'],
])('%j is refused', (spec, message) => expect(problemsOf(spec)).toContain(message));

test.each([
  ['github', 'ssh://git@github.com/org/fleet.git', 'https://api.github.com/repos/org/fleet/statuses'],
  ['github', 'https://git.example.com/org/fleet/', 'https://git.example.com/api/v3/repos/org/fleet/statuses'],
  ['github', 'https://org.ghe.com/org/fleet', 'https://api.org.ghe.com/repos/org/fleet/statuses'],
  ['gitlab', 'ssh://git@git.example.com:2222/a/b/c.git', 'https://git.example.com/api/v4/projects/a%2Fb%2Fc/statuses'],
  [
    'gitea',
    'https://example.com:8443/git/org/fleet.git',
    'https://example.com:8443/git/api/v1/repos/org/fleet/statuses',
  ],
])("%s's statuses of %s are at %s", (provider, gitUrl, expected) =>
  expect(statusesUrl(gitUrl, { provider })).toBe(expected),
);
