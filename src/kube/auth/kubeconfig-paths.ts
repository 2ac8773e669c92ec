import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

/** `setting` is a list of files, as in KUBECONFIG. */
export function kubeconfigPaths(setting: string | undefined): string[] {
  const listed = setting?.split(delimiter).filter(Boolean) ?? [];
  return listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
}
