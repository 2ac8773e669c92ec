import type { Mapping } from '../../model/values/merge.ts';

/** The objects of `extension.projectsveltos.io`, such as a YttSource, are only read by templates. */
export const isOfSveltos = ({ apiVersion, kind }: Mapping): boolean =>
  /(?<!^extension\.)\bprojectsveltos\.io\//.test(String(apiVersion)) ||
  /^(ClusterProfile|ClusterPromotion|SveltosCluster)$/.test(String(kind));
