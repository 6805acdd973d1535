<?xml version="1.0" ?>
<nvidia_smi_log>
	<attached_gpus>1</attached_gpus>
	<gpu id="00000000:31:00.0">
		<product_name>NVIDIA L4</product_name>
		<uuid>GPU-c0</uuid>
		<bar1_memory_usage><total>32768 MiB</total><used>1 MiB</used></bar1_memory_usage>
		<fb_memory_usage><total>23034 MiB</total><used>700 MiB</used></fb_memory_usage>
	</gpu>
</nvidia_smi_log>
