<system version="1">
  <cpu numaid="1">
    <pci busid="0000:90:00.0" class="0x030200" vendor="0x10de" device="0x2330"/>
  </cpu>
  <cpu numaid="0">
    <pci busid="0000:10:00.0" class="0x060400">
      <pci busid="0000:12:00.0" class="0x030200" vendor="0x10de" device="0x2330">
        <gpu dev="0">
          <nvlink target="0000:e0:00.0" count="10" tclass="0x068000"/>
          <nvlink target="0000:e1:00.0" count="8" tclass="0x068000"/>
        </gpu>
      </pci>
      <pci busid="0000:13:00.0" class="0x030200" vendor="0x10de" device="0x2330">
        <gpu dev="1"><nvlink target="0000:e0:00.0" count="18" tclass="0x068000"/></gpu>
      </pci>
      <pci busid="0000:14:00.0" class="0x020700"><nic><net name="mlx5_3"/></nic></pci>
    </pci>
  </cpu>
</system>
