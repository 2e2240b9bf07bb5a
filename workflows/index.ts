export { auditScope } from './audit.js';
export { provisionHost } from './host/workflow.js';
export { keepLedger } from './ledger/workflow.js';
export { maintainPool } from './pool/workflow.js';
export { reportDoctor, reportOrphans, reportPlan, reportQuota } from './reports.js';
export { provisionServer } from './server/workflow.js';
