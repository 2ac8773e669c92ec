import type { IncomingMessage } from 'node:http';
import { createServer, type Server } from 'node:https';
import { json } from 'node:stream/consumers';
import type { KubeClient } from '../../../kube/client/client.ts';
import { formatSelector } from '../../../model/expressions/selector.ts';
import { pathOf, pods } from '../../../model/kubernetes/objects.ts';
import { messageOf } from '../../../model/reporting/errors.ts';
import { selfSignedCertificate } from '../../control-plane/certificate.ts';
import type { ServiceRouter } from '../../control-plane/network.ts';
import type { PodWithImages } from '../../kubelet/pod.ts';
import { injectionPatch } from './inject.ts';
import { readInjectorSettings } from './injector-settings.ts';
import { type IstiodPod, readyIstiods, type Service, services } from './objects.ts';

interface AdmissionReview {
  apiVersion: string;
  request: { uid: string; namespace?: string; object: PodWithImages };
}

/** Serves istiod's admission webhooks behind every Service of a cluster that selects a ready pod of istiod. */
export class IstiodWebhooks {
  readonly #client: KubeClient;
  readonly #byNamespace = new Map<string, Promise<{ cert: string; server: Server }>>();

  constructor(client: KubeClient) {
    this.#client = client;
  }

  async caBundle(namespace: string): Promise<string> {
    return Buffer.from((await this.#endpointIn(namespace)).cert).toString('base64');
  }

  readonly route: ServiceRouter = async (host, port) => {
    if (port !== 443) return undefined;
    const { items } = await this.#client.list<Service>(pathOf(services));
    const service = items.find(({ spec }) => spec?.clusterIP === host);
    const istiod = service && (await this.#istiodBehind(service));
    if (!istiod) return undefined;
    const { server } = await this.#endpointIn(istiod.namespace);
    return (socket) => server.emit('connection', socket);
  };

  #endpointIn(namespace: string): Promise<{ cert: string; server: Server }> {
    const start = async () => {
      const certificate = await selfSignedCertificate(`*.${namespace}.svc`);
      const server = createServer(certificate, (request, response) => {
        this.#answer(request, namespace).then(
          (review) => response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(review)),
          (error) => response.writeHead(503, { connection: 'close' }).end(messageOf(error)),
        );
      });
      return { cert: certificate.cert, server };
    };
    const endpoint = this.#byNamespace.get(namespace) ?? start();
    this.#byNamespace.set(namespace, endpoint);
    return endpoint;
  }

  async #istiodBehind({ metadata: { namespace }, spec }: Service): Promise<IstiodPod | undefined> {
    if (!spec?.selector) return undefined;
    const query = { labelSelector: formatSelector({ matchLabels: spec.selector }) };
    return readyIstiods((await this.#client.list<PodWithImages>(pathOf(pods, { namespace }), { query })).items)[0];
  }

  /**
   * Answers an AdmissionReview. The API server keeps its connections open, so each request checks again that an istiod
   * is ready.
   */
  async #answer(message: IncomingMessage, namespace: string): Promise<object> {
    const { apiVersion, request } = (await json(message)) as AdmissionReview;
    const name = message.headers.host?.split('.')[0];
    const istiod = await this.#istiodBehind(await this.#client.call('GET', pathOf(services, { namespace, name })));
    if (!istiod) throw new Error(`no endpoints available for service "${name}"`);
    const pod = { ...request.object, metadata: { ...request.object.metadata, namespace: request.namespace } };
    // Every request to /validate is allowed.
    const patch = message.url?.startsWith('/inject')
      ? injectionPatch(pod, await readInjectorSettings(this.#client, istiod))
      : [];
    const mutation = patch.length > 0 && {
      patchType: 'JSONPatch',
      patch: Buffer.from(JSON.stringify(patch)).toString('base64'),
    };
    return { apiVersion, kind: 'AdmissionReview', response: { uid: request.uid, allowed: true, ...mutation } };
  }
}
