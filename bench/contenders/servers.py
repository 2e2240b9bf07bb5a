"""Brings numbered servers up or down with openstacksdk, a thread each, as a careful user's script would."""

import argparse
from concurrent.futures import ThreadPoolExecutor

import openstack

WAIT_SECONDS = 1200


def up(cloud, args):
    template = {
        "image_id": cloud.image.find_image(args.image, ignore_missing=False).id,
        "flavor_id": cloud.compute.find_flavor(args.flavor, ignore_missing=False).id,
        "networks": [{"uuid": cloud.network.find_network(args.network).id}] if args.network else "none",
    }
    existing = {server.name: server for server in cloud.compute.servers()}  # so that it can be run again

    def boot(name):
        server = existing.get(name) or cloud.compute.create_server(name=name, **template)
        cloud.compute.wait_for_server(server, wait=WAIT_SECONDS)

    in_threads(boot, [f"{args.name}-{slot}" for slot in range(args.servers)])


def down(cloud, _args):
    def delete(server):
        cloud.compute.delete_server(server)
        cloud.compute.wait_for_delete(server, wait=WAIT_SECONDS)

    in_threads(delete, list(cloud.compute.servers()))


def in_threads(job, items):
    with ThreadPoolExecutor(max(len(items), 1)) as threads:
        jobs = [threads.submit(job, item) for item in items]
    for finished in jobs:
        finished.result()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("verb", choices=["up", "down"])
parser.add_argument("--servers", type=int)
for option in ("--cloud", "--name", "--image", "--flavor", "--network"):
    parser.add_argument(option)
arguments = parser.parse_args()
{"up": up, "down": down}[arguments.verb](openstack.connect(cloud=arguments.cloud), arguments)
