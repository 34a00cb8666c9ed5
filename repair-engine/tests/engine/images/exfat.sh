# To fill a volume takes a mount, so this one is stored.
gzip -dc "$0/../../../../specs/exfat/images/exfat.img.gz" >exfat.img
