import { provide } from '../../../src/sandbox/programs/install.ts';
import { helm, kubectl } from '../../../src/sandbox/programs/packages.ts';

export const provisioning = {
  env: process.env,
  signal: new AbortController().signal,
  onProgress: (step, detail) => detail ?? console.log(step),
};

export const clientPrograms = async () => ({
  helm3: (await provide(helm, '3.19.0', provisioning)).helm,
  helm4: (await provide(helm, '4', provisioning)).helm,
  kubectl: (await provide(kubectl, '1.34', provisioning)).kubectl,
});

/** Provides only the client programs, for a project whose tests start every cluster themselves. */
export default async function setup(project) {
  project.provide('sandbox', await clientPrograms());
}
