// The flags of the commands that run Muster itself, as commander parses them.

export const DASHBOARD_PORT = 8240;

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
  dashboardPort?: number;
}

export interface DemoFlags {
  port?: number;
  uiPort?: number;
  dashboardPort?: number;
}

export interface DashboardFlags {
  listen?: { host: string; port: number };
  allowHost?: string[];
  temporalUi?: string;
}
