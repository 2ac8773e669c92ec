// Where a Source, or a chart in Git, is read from. These schemas accept no address that names a local file or makes
// Git run a program.

import { z } from 'zod';
import { semver } from '../values/libraries.ts';
import { isSecureUrl } from '../values/secure-url.ts';
import { secretNameRef } from './secret.ts';

/** Returns the schema of a URL. A URL is shown in messages, so it may hold no password, query or fragment. */
const urlWhere = (problemOf: (url: URL | null, text: string) => string | undefined) =>
  z
    .string()
    .max(2000)
    .superRefine((text, context) => {
      const url = /^[a-z]+:\/\/[^\s\\\p{Cc}]+$/u.test(text) ? URL.parse(text) : null;
      const hasLogin = url && (url.password || (url.username && url.protocol !== 'ssh:'));
      const message = hasLogin
        ? 'must not contain a user or a password; put them in a Secret, and name it in secretRef'
        : (problemOf(url, text) ?? (/[?#]/.test(text) ? 'must not contain "?" or "#"' : undefined));
      if (message) context.addIssue({ code: 'custom', message });
    });

export const httpsUrl = urlWhere((url) =>
  url && isSecureUrl(url) ? undefined : 'must start with https://; plain http:// is allowed only to this machine',
);

export const gitUrl = urlWhere((url, text) => {
  const [, user, host, path] = /^([\w.-]+)@([\w.-]+):\/?([\w./~-]+)$/.exec(text) ?? [];
  if (path) return `must be written as a URL: ssh://${user}@${host}/${path}`;
  // ssh would take a user or host that starts with "-" for an option.
  const isSsh = url?.protocol === 'ssh:' && /^(\w[\w.-]*)?$/.test(url.username) && /^[\w[][^%]*$/.test(url.host);
  return isSsh || (url && isSecureUrl(url))
    ? undefined
    : 'must start with https:// or ssh://; plain http:// is allowed only to this machine';
});

const ociUrl = urlWhere((url) =>
  url?.protocol === 'oci:' && URL.canParse(`https://${url.host}`) && /^(\/[a-z0-9][a-z0-9._-]*)+$/.test(url.pathname)
    ? undefined
    : 'must be oci://HOST/REPOSITORY, in lowercase and without a tag or digest',
);

/** These are the rules of git-check-ref-format(1). */
export const refName = z
  .string()
  .max(255)
  .refine(
    (name) => !/^$|^[-/.]|[\s\p{Cc}~^:?*[\\]|\.\.|@\{|\/[/.]|[/.]$|\.lock(\/|$)/u.test(name),
    'is not a valid name for a branch or tag',
  )
  .refine((name) => !/^refs\/(heads|tags)\//.test(name), 'must be the name alone, without refs/heads/ or refs/tags/');

export const commitHash = z
  .string()
  .regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, 'must be the whole hash of a commit, in lowercase');

export const pathInRepository = z
  .string()
  .min(1)
  .refine(
    (text) => !text.startsWith('/') && !text.split('/').includes('..'),
    'must be a path inside the repository, without a leading "/" or ".."',
  );

const versionRange = z
  .string()
  .min(1)
  .max(255)
  .refine(
    (range) => semver().validRange(range) !== null,
    'must be a range of versions, such as ^1.4.0 or ">=1.0.0 <2.0.0"',
  )
  .describe('The tag with the highest version in this range.');

const atMostOne = (...values: unknown[]): boolean => values.filter((value) => value !== undefined).length <= 1;

export const gitLocation = z
  .strictObject({
    url: gitUrl,
    branch: refName.optional().describe("By default, the repository's default branch."),
    tag: refName.optional(),
    semver: versionRange.optional(),
    commit: commitHash.optional(),
    secretRef: secretNameRef
      .optional()
      .describe('For HTTPS: username and password, or bearerToken, and ca.crt. For SSH: identity and known_hosts.'),
  })
  .refine(
    (git) => atMostOne(git.branch, git.tag, git.semver, git.commit),
    'may have only one of branch, tag, semver and commit',
  );
export type GitLocation = z.infer<typeof gitLocation>;

export const ociLocation = z
  .strictObject({
    url: ociUrl,
    tag: z
      .string()
      .regex(/^\w[\w.-]{0,127}$/, 'must be letters, digits, "_", "." and "-"')
      .optional()
      .describe('The default is latest.'),
    semver: versionRange.optional(),
    digest: z
      .string()
      .regex(/^sha256:[0-9a-f]{64}$/, 'must be sha256: and 64 hexadecimal digits')
      .optional(),
    plainHTTP: z.boolean().optional().describe('The registry has no TLS. It must then be on this machine.'),
    secretRef: secretNameRef
      .optional()
      .describe('A Secret with username and password, or .dockerconfigjson, and ca.crt.'),
  })
  .refine((oci) => atMostOne(oci.tag, oci.semver, oci.digest), 'may have only one of tag, semver and digest')
  .refine(({ url, plainHTTP }) => !plainHTTP || httpsUrl.safeParse(url.replace(/^oci/, 'http')).success, {
    path: ['plainHTTP'],
    message: 'is allowed only for a registry on this machine, since anyone on the network could change the fleet',
  });
export type OciLocation = z.infer<typeof ociLocation>;
