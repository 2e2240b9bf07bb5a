export { auditScope } from './audit/workflow.js';
export { provisionHost } from './host/workflow.js';
export { holdLease } from './lease/workflow.js';
export { keepLedger } from './ledger/workflow.js';
export { maintainPool } from './pool/workflow.js';
export {
  reportClouds,
  reportConsole,
  reportDoctor,
  reportImport,
  reportOrphans,
  reportPlan,
  reportQuota,
} from './reports/workflows.js';
export { provisionServer } from './server/workflow.js';
