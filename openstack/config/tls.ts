import { decodeText } from '../../common/text.js';
import type { ConfigFiles } from './files.js';
import type { Settings } from './settings.js';

/** In Node's terms, with the contents of the files. */
export interface TlsConfig {
  rejectUnauthorized: boolean;
  ca?: string;
  cert?: string;
  key?: string;
}

export function readTls(settings: Settings, files: ConfigFiles): { tls: TlsConfig; paths: string[] } {
  const paths = new Set<string>();
  const pem = (setting: string, label: 'CERTIFICATE' | 'PRIVATE KEY') => {
    const written = settings.text(setting);
    if (!written) return undefined;
    const path = files.absolute(written);
    const text = decodeText(files.read(path, setting));
    paths.add(path);
    if (text.includes(`${label}-----`)) return text;
    throw settings.error(
      `${path} (${setting}) holds no ${label.toLowerCase()} in PEM form.`,
      'cacert and cert name PEM certificates. The private key goes in the cert file, or in the file named by key.',
    );
  };

  const rejectUnauthorized = settings.flag('verify') !== false && settings.flag('insecure') !== true;
  if (!rejectUnauthorized) settings.warn('TLS certificates are not verified.');
  const ca = rejectUnauthorized ? pem('cacert', 'CERTIFICATE') : undefined;
  const cert = pem('cert', 'CERTIFICATE');
  const key = cert && (pem('key', 'PRIVATE KEY') ?? pem('cert', 'PRIVATE KEY'));
  return { tls: { rejectUnauthorized, ca, cert, key }, paths: [...paths] };
}
