// How a chart's repository is logged in to, and whose signature is trusted.
import type { AuthoredChart } from '../../../helm/release/spec/chart.ts';
import type { FieldLocation } from '../../report.ts';
import type { EnvironmentContext } from '../context.ts';
import { type BuiltObject, dataOf, seenFrom, type WithSpec } from '../objects.ts';
import type { Verification } from '../schema/sources.ts';
import { plaintextOf, type SecretUse } from '../secrets.ts';

interface AccessSpec {
  readonly secretRef?: { name: string };
  readonly certSecretRef?: { name: string };
  readonly proxySecretRef?: { name: string };
  readonly serviceAccountName?: string;
  readonly provider?: string;
  readonly passCredentials?: boolean;
  readonly suspend?: boolean;
}

function useOf(owner: BuiltObject, name: string, at: FieldLocation, { index }: EnvironmentContext): SecretUse {
  const reference = seenFrom(owner, { kind: 'Secret', name });
  return { reference, object: index.use(reference), at };
}

function noteAccess({ spec, at }: WithSpec<AccessSpec>): void {
  const warn = (field: keyof AccessSpec, message: string) => at.at(field).warn('FluxBehaviourDiffers', message);
  const ownLogin =
    'Sluice does not use this identity. If the repository is private, give the Addon a Secret with a login.';
  if (spec.provider && spec.provider !== 'generic') warn('provider', ownLogin);
  if (spec.serviceAccountName) warn('serviceAccountName', ownLogin);
  if (spec.proxySecretRef) warn('proxySecretRef', 'Sluice uses the proxy that its own HTTPS_PROXY names.');
  if (spec.passCredentials) warn('passCredentials', "Sluice sends a login only to the repository's own host.");
  if (spec.suspend) warn('suspend', 'The source is suspended, so Sluice may find a newer chart than Flux has.');
}

/** Returns the Secret with a Git repository's login, whose keys are the same in Sluice. */
export function gitLoginOf(source: WithSpec<AccessSpec>, context: EnvironmentContext): { name: string } | undefined {
  noteAccess(source);
  const { object, spec, at } = source;
  return (
    spec.secretRef && { name: context.secrets.nameOf(useOf(object, spec.secretRef.name, at.at('secretRef'), context)) }
  );
}

/** Flux has one Secret for the login and one for TLS, where Sluice has one for both. */
export function credentialsOf(
  source: WithSpec<AccessSpec>,
  context: EnvironmentContext,
): Pick<AuthoredChart, 'credentials'> | undefined {
  noteAccess(source);
  const { object, spec, at } = source;
  const uses = (['secretRef', 'certSecretRef'] as const).flatMap((field) =>
    spec[field] ? useOf(object, spec[field].name, at.at(field), context) : [],
  );
  const [first, second] = uses;
  if (!first) return {};
  const keys = uses.flatMap((use) => (use.object ? [...dataOf(use.object).keys()] : []));
  if (keys.includes('tls.crt') || keys.includes('certFile'))
    return (second ?? first).at.refuse(
      'names a client certificate, which Sluice cannot present; log in with a password',
    );
  const data = uses.map((use) => plaintextOf(use.object));
  const isUsable = keys.every((key) => ['username', 'password', 'ca.crt'].includes(key));
  if (isUsable && data.every(Boolean))
    return { credentials: { secretRef: { name: context.secrets.add(first, Object.assign({}, ...data)) } } };
  const name = context.secrets.nameOf(isUsable && !second ? first : { ...first, object: undefined });
  if (!isUsable || second || !first.object)
    first.at.warn(
      'FluxSecretNeeded',
      'In Sluice, a login has the keys username and password, and ca.crt for a private CA.',
    );
  return { credentials: { secretRef: { name } } };
}

export function verificationOf(
  { object, spec: { verify }, at }: WithSpec<{ verify?: Verification }>,
  context: EnvironmentContext,
): Pick<AuthoredChart, 'verify'> | undefined {
  if (!verify) return {};
  if (verify.provider === 'notation' || !verify.secretRef)
    return at
      .at('verify')
      .refuse('Sluice verifies only with cosign keys; sign a copy of the chart with your own key, or remove verify');
  const name = context.secrets.nameOf(useOf(object, verify.secretRef.name, at.at('verify', 'secretRef'), context));
  return { verify: { cosign: { secretRef: { name } } } };
}
