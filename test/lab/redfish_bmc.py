"""A small Redfish BMC on loopback: redfish_bmc.py PORT. The login is lab/lab, and all state is in memory.

Any /redfish/v1/Systems/ID exists once it is asked for, and starts powered off. Words in ID make it faulty:
  missing  answers 404
  deaf     accepts a graceful shutdown or restart, and ignores it
  frozen   accepts BIOS settings, and never applies them

GET /lab/ID is not Redfish. It tells a test what the system holds, and how many boots and writes it has had.
"""

import base64
import hashlib
import itertools
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ROOT = "/redfish/v1"
LOGIN = "Basic " + base64.b64encode(b"lab:lab").decode()
GIB = 2**30
HEALTHY = {"State": "Enabled", "Health": "OK"}
CPU = {"ProcessorType": "CPU", "ProcessorArchitecture": "x86", "TotalCores": 8, "TotalThreads": 16}
DRIVE = {"CapacityBytes": 960 * GIB, "MediaType": "SSD", "Protocol": "SAS", "Status": HEALTHY}
CONTROLLER = {"MemberId": "0", "Name": "raid", "SupportedRAIDTypes": ["RAID0", "RAID1", "RAID5"]}
SWITCH = {"Type": "Enumeration", "ReadOnly": False, "Value": [{"ValueName": "Enabled"}, {"ValueName": "Disabled"}]}
SETTINGS = {  # name: its value from the factory, and its entry in the registry
    "LogicalProc": ("Enabled", SWITCH),
    "SriovGlobalEnable": ("Disabled", SWITCH),
    "NumCores": (16, {"Type": "Integer", "ReadOnly": False, "LowerBound": 1, "UpperBound": 16}),
    "SerialNumber": ("LAB1", {"Type": "String", "ReadOnly": True}),
}
FACTORY_BIOS = {name: value for name, (value, _) in SETTINGS.items()}
REGISTRY = "Bios.1.0"
POWER_AFTER = {"On": "On", "ForceOff": "Off", "ForceRestart": "On", "GracefulShutdown": "Off", "GracefulRestart": "On"}


class Refusal(Exception):
    """Its arguments are a status and a message."""


def link(path):
    return {"@odata.id": path}


def links(path, *names):
    return {name: link(f"{path}/{name}") for name in names}


def collection(path, members):
    """The page of a collection and the pages of its members, by path."""
    pages = {f"{path}/{name}": {"Id": name, "Name": name, **body} for name, body in members.items()}
    return {**pages, path: {"Name": path.rpartition("/")[2], "Members": [link(member) for member in pages]}}


def service_pages():
    location = f"{ROOT}/Registries/Bios/en"
    registry_file = {
        "@odata.type": "#MessageRegistryFile.v1_1_0.MessageRegistryFile",
        "Languages": ["en"],
        "Registry": REGISTRY,
        "Location": [{"Language": "en", "Uri": location}],
    }
    registry = {
        "@odata.type": "#AttributeRegistry.v1_3_0.AttributeRegistry",
        "Id": REGISTRY,
        "Name": "Bios",
        "Language": "en",
        "OwningEntity": "Lab",
        "RegistryVersion": "1.0.0",
        "RegistryEntries": {"Attributes": [{"AttributeName": name, **entry} for name, (_, entry) in SETTINGS.items()]},
    }
    return {
        ROOT: {"Id": "Root", "RedfishVersion": "1.6.0", **links(ROOT, "Systems", "Registries")},
        location: registry,
        **collection(f"{ROOT}/Systems", {}),
        **collection(f"{ROOT}/Registries", {"Bios": registry_file}),
    }


class System:
    def __init__(self, name):
        self.name, self.path = name, f"{ROOT}/Systems/{name}"
        self.power = "Off"
        self.bios, self.pending_bios = dict(FACTORY_BIOS), {}
        self.volumes, self.volume_numbers = {}, itertools.count(1)
        self.boots = self.writes = 0
        self.boot = {
            "BootSourceOverrideEnabled": "Disabled",
            "BootSourceOverrideTarget": "None",
            "BootSourceOverrideMode": "UEFI",
            "BootSourceOverrideTarget@Redfish.AllowableValues": ["Pxe", "Hdd", "Cd"],
        }

    def report(self):
        volumes = [
            {"raidLevel": volume["RAIDType"].removeprefix("RAID"), "sizeGb": volume["CapacityBytes"] // GIB}
            for volume in self.volumes.values()
        ]
        return {"bios": self.bios, "volumes": volumes, "boots": self.boots, "writes": self.writes, "power": self.power}

    def pages(self):
        path = self.path
        # simulator/ironic/machines.ts derives the same addresses, which is how tests know them.
        stem = hashlib.sha256(self.name.encode()).digest()[:4].hex(":")
        nics = {f"nic{i}": {"MACAddress": f"52:{stem}:0{i}", "Status": HEALTHY} for i in range(2)}
        reset = {"target": f"{path}/Actions/Reset", "ResetType@Redfish.AllowableValues": list(POWER_AFTER)}
        return {
            path: {
                "Id": self.name,
                "Name": self.name,
                "Manufacturer": "Lab",
                "PowerState": self.power,
                "Boot": self.boot,
                "MemorySummary": {"TotalSystemMemoryGiB": 128},
                "Actions": {"#ComputerSystem.Reset": reset},
                **links(path, "Bios", "Processors", "EthernetInterfaces", "Storage"),
            },
            **collection(f"{path}/Processors", {"cpu0": CPU, "cpu1": CPU}),
            **collection(f"{path}/EthernetInterfaces", nics),
            **self.bios_pages(f"{path}/Bios"),
            **self.storage_pages(f"{path}/Storage"),
        }

    def bios_pages(self, path):
        return {
            path: {
                "Id": "Bios",
                "AttributeRegistry": REGISTRY,
                "Attributes": self.bios,
                "@Redfish.Settings": {"SettingsObject": link(f"{path}/Settings")},
                "Actions": {"#Bios.ResetBios": {"target": f"{path}/Actions/Reset"}},
            },
            f"{path}/Settings": {"Id": "Settings", "Attributes": self.pending_bios},
        }

    def storage_pages(self, path):
        raid = f"{path}/raid"
        drives = collection(f"{raid}/Drives", {f"disk{i}": DRIVE for i in range(4)})
        storage = {"StorageControllers": [CONTROLLER], "Drives": drives[f"{raid}/Drives"]["Members"]}
        return {
            **collection(path, {"raid": {**storage, **links(raid, "Volumes")}}),
            **collection(f"{raid}/Volumes", self.volumes),
            **drives,
        }

    def reset(self, kind):
        if kind not in POWER_AFTER:
            raise Refusal(400, f"Unknown reset type: {kind}")
        if ("deaf" in self.name and kind.startswith("Graceful")) or kind == self.power:
            return
        self.power = POWER_AFTER[kind]
        if self.power == "On":
            self.boots += 1
            if "frozen" not in self.name:
                self.bios, self.pending_bios = {**self.bios, **self.pending_bios}, {}

    def write(self, method, parts, body):
        """Makes a change, and returns the path of what it created, if anything."""
        self.writes += 1
        match method, parts:
            case "PATCH", []:
                self.boot.update(body.get("Boot", {}))
            case "POST", ["Actions", "Reset"]:
                self.reset(body["ResetType"])
            case "PATCH", ["Bios", "Settings"]:
                if unknown := body["Attributes"].keys() - SETTINGS.keys():
                    raise Refusal(400, f"Unknown attribute: {', '.join(sorted(unknown))}")
                self.pending_bios.update(body["Attributes"])
            case "POST", ["Bios", "Actions", "Reset"]:
                self.pending_bios = dict(FACTORY_BIOS)
            case "POST", ["Storage", "raid", "Volumes"]:
                name = f"volume{next(self.volume_numbers)}"
                self.volumes[name] = {key: body[key] for key in ("RAIDType", "CapacityBytes")}
                return f"{self.path}/Storage/raid/Volumes/{name}"
            case "DELETE", ["Storage", "raid", "Volumes", name] if name in self.volumes:
                del self.volumes[name]
            case _:
                raise Refusal(405, "Not allowed")
        return None


SERVICE_PAGES = service_pages()
systems = {}
one_at_a_time = threading.Lock()


def system_named(name):
    return systems.setdefault(name, System(name))


def answer(method, path, login, body):
    """Returns a status, a body and a location."""
    if path != ROOT and login != LOGIN:
        raise Refusal(401, "Wrong user name or password")
    pages = SERVICE_PAGES
    match path.split("/")[1:]:
        case ["lab", name] if method == "GET":
            return 200, system_named(name).report(), None
        case ["redfish", "v1", "Systems", name, *parts] if "missing" not in name:
            if method != "GET":
                print(method, path, json.dumps(body), flush=True)
                created = system_named(name).write(method, parts, body)
                return (201, {}, created) if created else (204, None, None)
            pages = system_named(name).pages()
    if method != "GET" or path not in pages:
        raise Refusal(404, "Not found")
    return 200, {**link(path), **pages[path]}, None


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        with one_at_a_time:
            try:
                status, reply, location = answer(
                    self.command, self.path.rstrip("/"), self.headers["Authorization"], body
                )
            except Refusal as refusal:
                status, message = refusal.args
                reply, location = {"error": {"code": "Base.1.0.GeneralError", "message": message}}, None
            data = b"" if reply is None else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_DELETE = serve

    def log_message(self, *args):
        """Only writes are worth a line in the log."""


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # with the default of 5, a burst of connections waits a second for TCP to try again


Server(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
