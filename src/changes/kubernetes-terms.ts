import type { ResolvedRelease } from '../helm/release/spec/resolved.ts';
import type { KubernetesTerms } from '../model/resources/kubernetes-terms.ts';
import type { ContentStore } from '../store/contract.ts';

/** Returns the terms of content that has Helm releases, and perhaps a range for the whole change. */
export async function termsOfReleases(
  { releases, kubeVersion }: { releases: readonly ResolvedRelease[]; kubeVersion?: string },
  store: ContentStore,
): Promise<KubernetesTerms> {
  const { requirementsOf } = await import('../helm/release/render/kube-version.ts');
  const requires = [...(kubeVersion ? [{ ranges: [kubeVersion] }] : []), ...(await requirementsOf(releases, store))];
  return requires.length > 0 ? { requires } : {};
}
