import {
  Connection,
  defaultGrpcRetryOptions,
  makeGrpcRetryInterceptor,
  type BackoffOptions,
  type ConnectionOptions,
} from '@temporalio/client';
import { GRPC } from './errors.js';

type Interceptor = ReturnType<typeof makeGrpcRetryInterceptor>;
type Call = ReturnType<Parameters<Interceptor>[1]>;

/** All that the SDK's retry uses of a call. */
const CANCELLED_CALL: Pick<Call, 'start' | 'sendMessage' | 'halfClose'> = {
  start: (metadata, listener) =>
    listener?.onReceiveStatus?.({ code: GRPC.cancelled, details: 'The connection was closed', metadata }),
  sendMessage: () => undefined,
  halfClose: () => undefined,
};

/**
 * A lazy connection that may be closed while a call waits for its retry. The SDK's own retries on the closed channel,
 * and gRPC then throws "Channel has been shut down" from a timer, which ends the process.
 */
export function openConnection(options: ConnectionOptions, backoff?: Partial<BackoffOptions>): Connection {
  let isClosed = false;
  const retry = makeGrpcRetryInterceptor(defaultGrpcRetryOptions(backoff));
  const retryWhileOpen: Interceptor = (call, nextCall) =>
    retry(call, (attempt) => (isClosed ? (CANCELLED_CALL as Call) : nextCall(attempt)));
  const connection = Connection.lazy({ ...options, interceptors: [retryWhileOpen] });
  const closeChannel = connection.close.bind(connection);
  connection.close = () => {
    isClosed = true;
    return closeChannel();
  };
  return connection;
}
