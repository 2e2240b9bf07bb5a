// The flags of the commands that run Muster itself, as commander parses them.

export interface WorkerFlags {
  auditInterval?: string;
  maxHosts?: number;
  maxCreates?: number;
  listen?: { host: string; port: number };
  logLevel?: 'debug' | 'info' | 'warn' | 'error';
}

export interface DevFlags extends WorkerFlags {
  simulate?: boolean;
  dataDir?: string;
  port: number;
  uiPort?: number;
}

export interface DemoFlags {
  port?: number;
  uiPort?: number;
}
