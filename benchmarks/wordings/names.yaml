source: Model-written for rayworld. No word of these names is in its own wording.
names:
  cold: frost
  fire: ember
  lightning: thunder
  poison: venom
  order of the forest: circle beneath hollow mountains
  rebel enclave: crimson syndicate
  star alliance: tidewardens
  wolf: basilisk
  jaguar: harpy
  panther: ogre
  goblin: wyvern
  bat: kraken
  imp: troll
  shaman: banshee
  ghost: golem
  zombie: manticore
  grandmasters: rusty
  blessed: gilded
  shimmering: humming
  gleaming: jagged
  fanatical: ancient
  mysterious: runic
  soldiers: hallowed
  arcane: obsidian
  sword: halberd
  axe: flail
  morningstar: rapier
  polearm: cudgel
  knife: scythe
  katana: trident
  cutlass: dagger
  spear: mace
