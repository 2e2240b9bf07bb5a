export const onLab = process.env.MUSTER_TEST_CLOUD === 'lab';
