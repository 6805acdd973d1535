<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0">
<object type="Machine" cpuset="0x3" nodeset="0x3">
  <info name="HostName" value="gpu1.example.org"/>
  <object type="Package" cpuset="0x1" nodeset="0x1">
    <object type="Bridge" bridge_type="0-1">
      <object type="Bridge" bridge_type="1-1">
        <object type="Bridge" bridge_type="1-1">
          <object type="PCIDev" pci_busid="0000:11:00.0" pci_type="0302 [10de:1db5] [10de:0000] a1">
            <object type="OSDev" gp_index="21" name="nvml0"/>
          </object>
        </object>
        <object type="Bridge" bridge_type="1-1">
          <object type="PCIDev" pci_busid="0000:12:00.0" pci_type="0302 [10de:1db5] [10de:0000] a1">
            <object type="OSDev" gp_index="22" name="nvml1"/>
          </object>
        </object>
      </object>
    </object>
  </object>
  <object type="Package" cpuset="0x2" nodeset="0x2">
    <object type="Bridge" bridge_type="0-1">
      <object type="Bridge" bridge_type="1-1">
        <object type="Bridge" bridge_type="1-1">
          <object type="PCIDev" pci_busid="0000:81:00.0" pci_type="0302 [10de:1db5] [10de:0000] a1">
            <object type="OSDev" gp_index="23" name="nvml2"/>
          </object>
        </object>
        <object type="PCIDev" pci_busid="0000:82:00.0" pci_type="0300 [1a03:2000] [0000:0000] 41"/>
      </object>
    </object>
  </object>
</object>
<distances2 type="OSDev" nbobjs="3" name="NVLinkBandwidth" indexing="gp">
  <indexes>21 22 23</indexes>
  <u64values>0 0 50000 0 0 0</u64values>
  <u64values>50000 0 0</u64values>
</distances2>
</topology>
