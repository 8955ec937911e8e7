"""How vendors' BMCs differ from the mock, after other projects' source and recorded replies."""

from support.redfish_mock import DRIVES, MANAGER, RESET, ROOT, SYSTEM, Service, error, link

SETTINGS = f"{SYSTEM}/Settings"
_DELL = {"Manufacturer": "Dell Inc."}
_WITH_SETTINGS = {"@Redfish.Settings": {"SettingsObject": link(SETTINGS)}}


def coded(message_id):
    return 400, {"error": {"code": "iLO.0.10.ExtendedInfo", "message": "See ExtendedInfo.",
                           "@Message.ExtendedInfo": [{"MessageId": message_id}]}}


class OldIdrac(Service):
    system, manager = _DELL, {"Model": "14G Monolithic", "FirmwareVersion": "5.10.50.00"}
    first_device = "Normal"

    def patch(self, path, body):
        if path != f"{MANAGER}/Attributes":
            return super().patch(path, body)
        assert body["Attributes"]["ServerBoot.1.BootOnce"] == "Enabled"
        self.first_device = body["Attributes"]["ServerBoot.1.FirstBootDevice"]

    def use_override(self):
        device, self.first_device = self.first_device, "Normal"
        return not super().use_override() and device == "VCD-DVD"


class Idrac9(Service):
    system = _DELL | _WITH_SETTINGS
    manager = {"Model": "15G Monolithic", "FirmwareVersion": "7.10.30.00"}
    drives_under, drives, boots_from = SYSTEM, ["1", "2"], ["1", "2"]

    def resource(self, path):
        if path == SETTINGS:
            return {"Boot": {"BootSourceOverrideMode": self.boot["BootSourceOverrideMode"]}}
        return super().resource(path)

    def patch(self, path, body):
        if any((key == "BootSourceOverrideMode") != (path == SETTINGS) for key in body["Boot"]):
            return error(400, "The property is not in this resource.")
        self.set_boot(body["Boot"])


class Idrac10(Idrac9):
    manager = {"Model": "17G Monolithic", "FirmwareVersion": "1.20.25.00"}
    drives, boots_from, _is_settling = ["2", "1"], ["1"], False

    def patch(self, path, body):
        if path != SETTINGS:
            return error(400, "The property Boot is a read only property.")
        self.set_boot(body["Boot"])

    def reset(self, ResetType):
        was_settling, self._is_settling = self._is_settling, ResetType == "ForceOff"
        return error(409, "The server is busy.") if was_settling else super().reset(ResetType)


class Ilo5(Service):
    system = {"Manufacturer": "HPE"}
    drives, boots_from = ["1", "2"], ["2"]

    def drive(self, name):
        return super().drive(name) | ({"MediaTypes": ["Floppy", "USBStick"]} if name == "1" else {})

    def headers(self, path):
        return {"ETag": f"W/{self.etag()}"}

    def set_boot(self, boot):
        if self.state != "Off":
            return coded("iLO.2.15.UnableToModifyDuringSystemPOST")
        super().set_boot(boot)

    def eject(self, drive, body):
        return super().eject(drive, body) if body == {} else coded("Base.1.4.MalformedJSON")


class SupermicroX12(Service):
    system = {"Manufacturer": "Supermicro"}
    targets, cd_target = ["Pxe", "Cd", "UsbCd", "Hdd"], "UsbCd"

    def drive(self, name):
        ejected = {"Image": "http://files.example.com/old.iso", "ConnectedVia": "NotConnected"}
        return super().drive(name) | ({"ConnectedVia": "URI"} if name in self.images else ejected)

    def insert(self, drive, body):
        if "Inserted" in body:
            return error(400, "The property Inserted is unknown.")
        return super().insert(drive, body)


class SupermicroX13(Service):
    system = {"Manufacturer": "Supermicro", "Actions": {"#ComputerSystem.Reset": {
        "target": RESET, "@Redfish.ActionInfo": f"{SYSTEM}/ResetActionInfo"}}}
    targets, cd_target, power_on = ["Pxe", "UsbCd", "Hdd"], "UsbCd", "ForceOn"
    resets = ["ForceOn", "ForceOff"]

    def actions(self, drive):
        return ["EjectMedia" if drive in self.images else "InsertMedia"]

    def resource(self, path):
        if path == f"{SYSTEM}/ResetActionInfo":
            return {"Parameters": [{"Name": "ResetType", "AllowableValues": self.resets}]}
        return super().resource(path)


class LenovoXcc(Service):
    system = {"Manufacturer": "Lenovo"}
    boots_from = [f"EXT{number}" for number in range(1, 5)]
    drives = ["RDOC1", "RDOC2", *(f"Remote{number}" for number in range(1, 5)), *boots_from]

    def actions(self, drive):
        return []

    def headers(self, path):
        return super().headers(path) | {"Allow": "GET, PATCH"}

    def patch(self, path, body):
        drive = path.removeprefix(f"{DRIVES}/")
        if drive not in self.drives:
            return super().patch(path, body)
        if drive.startswith("Remote"):
            return error(405, "This drive cannot be mounted.")
        return (self.insert if body["Inserted"] else self.eject)(drive, body)


class Ami(Service):
    root = Service.root | {"Vendor": "AMI"}

    def set_boot(self, boot):
        if len(boot) < 3:
            return error(400, "Target, Enabled and Mode go together.")
        super().set_boot(boot)

    def insert(self, drive, body):
        for name in ("TransferProtocolType", "TransferMethod", "UserName"):
            if name not in body:
                return error(400, f"The action requires the parameter {name}.")
        assert body["TransferProtocolType"] == "HTTP"
        return super().insert(drive, body)


class OpenBmc(Service):
    drives, boots_from = ["Slot_0", "Slot_1", "Slot_2"], ["Slot_2"]

    def actions(self, drive):
        return ["EjectMedia"] + ["InsertMedia"] * (drive in self.boots_from)

    def insert(self, drive, body):
        if not body["Image"].startswith(("https://", "smb://")):
            return error(400, "The value of Image is of a format that is not accepted.")
        return super().insert(drive, body)


class BasicOnly(Service):
    """As sushy-tools, which also makes every override a lasting one."""

    root, has_sessions, drives_under = {}, False, SYSTEM

    def set_boot(self, boot):
        lasts = boot["BootSourceOverrideEnabled"].replace("Once", "Continuous")
        super().set_boot(boot | {"BootSourceOverrideEnabled": lasts})


class WithTasks(Service):
    """An action takes effect only when its task is polled. The first drive's task fails."""

    drives, _task = ["Broken", "CD"], None

    def insert(self, drive, body):
        return error(400, "No such slot.") if drive == "Broken" else super().insert(drive, body)

    def answer(self, method, path, headers, body):
        if "/Actions/" in path:
            self._task = method, path, headers, body
            return 202, {"TaskState": "Running"}, {"Location": f"{ROOT}/Tasks/1"}
        if path != f"{ROOT}/Tasks/1" or not self._admits(headers):
            return super().answer(method, path, headers, body)
        status, reply = super().answer(*self._task)
        if status < 400:
            return 200, {"TaskState": "Completed"}
        return 200, {"TaskState": "Exception", "Messages": reply["error"]["@Message.ExtendedInfo"]}


ALL = [OldIdrac, Idrac9, Idrac10, Ilo5, SupermicroX12, SupermicroX13, LenovoXcc, Ami, OpenBmc,
       BasicOnly, WithTasks]
