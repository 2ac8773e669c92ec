import { type FastifyBaseLogger, fastify } from 'fastify';
import { z } from 'zod';
import { formatProblem } from '../model/reporting/errors.ts';
import { sameJson } from '../model/values/digest.ts';
import { admissionObject, admissionProblems } from '../operations/apply/admission.ts';
import { auditedAnnotations, auditReviewRequest } from '../operations/controls/audit-review.ts';
import type { Runtime } from '../operations/runtime/runtime.ts';
import type { Address } from './server.ts';
import { type CertificateSource, keepCertificateCurrent } from './tls/refresh.ts';

const admissionReview = z.object({
  request: z.object({ uid: z.string(), object: admissionObject, oldObject: admissionObject.nullish() }),
});

/** A review holds the old and the new object, and an API server takes up to 3 MiB for each. */
const bodyLimit = 7 * 1024 * 1024;

export interface Webhook {
  readonly url: string;
  close(): Promise<void>;
}

/** Answers the hub's admission reviews, and keeps its certificate current until it is closed. */
export async function startWebhook(
  runtime: Pick<Runtime, 'kinds' | 'clock' | 'store'>,
  { address, certificate, log }: { address: Address; certificate: CertificateSource; log: FastifyBaseLogger },
): Promise<Webhook> {
  const https = await certificate.refresh();
  const webhook = fastify({ https, bodyLimit, loggerInstance: log.child({}, { level: 'warn' }) });
  webhook.post('/validate', async ({ body }, reply) => {
    const request = admissionReview.safeParse(body).data?.request;
    if (!request) return reply.code(400).send({ message: 'expected an AdmissionReview with a request and an object' });
    const problems = await admissionProblems(runtime, request);
    const status = { code: 422, message: problems.map(formatProblem).join('\n') };
    const verdict = problems.length === 0 ? { allowed: true } : { allowed: false, status };
    return { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response: { uid: request.uid, ...verdict } };
  });
  webhook.post('/audit', async ({ body }, reply) => {
    const request = z.object({ request: auditReviewRequest }).safeParse(body).data?.request;
    if (!request) return reply.code(400).send({ message: 'expected an AdmissionReview with a user and an object' });
    const value = auditedAnnotations(runtime.clock, request);
    const edits = [{ op: 'add', path: '/metadata/annotations', value }];
    const patch = !sameJson(value, request.object.metadata.annotations ?? {}) && {
      patchType: 'JSONPatch',
      patch: Buffer.from(JSON.stringify(edits)).toString('base64'),
    };
    const response = { uid: request.uid, allowed: true, ...patch };
    return { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response };
  });
  const url = await webhook.listen(address);

  const closing = new AbortController();
  void keepCertificateCurrent(webhook, certificate, { clock: runtime.clock, signal: closing.signal });
  return {
    url,
    close() {
      closing.abort();
      return webhook.close();
    },
  };
}
