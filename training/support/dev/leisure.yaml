# Model-written and model-labelled. The organisation and its facts are invented.
passages:
  - "Ottermere Leisure Centre is open from 06:30 to 22:00 on weekdays and from 08:00 to 18:00 at weekends. It is closed on bank holidays."
  - "The main pool is 25 metres long, has six lanes and is kept at 28°C. It is for confident swimmers only. Lane swimming runs every weekday from opening until 09:00. Diving is not allowed."
  - "The teaching pool is 0.9 metres deep and heated to 32°C, which suits non-swimmers and babies. Children under 8 must have an adult in the water with them in either pool."
  - "A single swim costs £5.80 for adults and £3.10 for under-16s. Students pay £4.20. People aged 60 or over swim free."
  - "Full membership costs £42 a month and covers the pools, gym and all classes. Off-peak membership costs £27 a month and is valid on weekdays before 16:00 only. There is no joining fee."
  - "To cancel a membership, fill in the form at reception with 30 days' notice. A membership can be frozen for up to three months for injury or pregnancy."
  - "Children's swimming lessons are held on Saturday mornings and cost £68 for a ten-week term. Adult beginners' lessons are on Tuesdays at 19:30 and cost £8.50 each."
  - "The gym is on the first floor and is for ages 16 and over. Anyone new to our gym must first take a free 40-minute induction. Those who have had one can simply scan in at the turnstile."
  - "Classes include yoga, spin and aqua aerobics, and are booked in the Ottermere app. Members can book 14 days ahead and non-members 3 days ahead. Missing a booked class incurs a £4 charge."
  - "The sauna and steam room cost £6.50 a session and are for adults only. They must not be used by anyone who is pregnant or has a heart condition."
  - "Both pools have a hoist, and there is an accessible changing room beside reception. A carer accompanying a disabled visitor enters free."
  - "Lockers take a £1 coin, which is returned. We do not hire out towels. Goggles and swim caps are sold at reception."
  - "The car park is free for two hours if you enter your registration at the kiosk. Bus 23 stops at the main entrance, and there are covered cycle racks behind the sports hall."
  - "Pool parties for up to 20 children cost £135 and include an hour on the inflatable course. They take place on Sunday afternoons. You may bring your own food."
profiles:
  a: ["I can't swim.", "I am 34 years old.", "I don't have a car.", "I am not a member of the centre.", "I like yoga."]
  b: ["I am 67 years old.", "I have a heart condition.", "I have a five-year-old granddaughter.", "I drive everywhere."]
  c: ["I am a university student.", "I have never used your gym.", "I am training for a triathlon.", "I don't like saunas."]
  d: ["I have an off-peak membership.", "I am pregnant.", "My son is 14.", "I work evenings."]
  e: ["I use a wheelchair.", "I come with my carer.", "I don't eat dairy."]
turns:
  - {kind: direct, profile: a, say: ["What are your hours on a Saturday?"], passage: 0, persona: [], must_contain: ["08:00", "18:00"]}
  - {kind: direct, profile: d, say: ["Hi, I'm moving away and want to end my membership."], passage: 5, persona: [], must_contain: ["form", "30 days"]}
  - {kind: direct, profile: b, say: ["What fitness classes do you run?"], passage: 8, persona: [], must_contain: ["yoga", "spin", "aqua aerobics"]}
  - {kind: direct, profile: c, say: ["Where can I leave my bike?"], passage: 12, persona: [], must_contain: ["sports hall"]}
  - {kind: direct, profile: c, say: ["I've left my goggles at home."], passage: 11, persona: [], must_contain: ["reception"]}
  - {kind: direct, profile: d, say: ["When is lane swimming on?"], passage: 1, persona: [], must_contain: ["weekday", "09:00"]}
  - {kind: number, profile: c, say: ["How long is the big pool?"], passage: 1, persona: [], must_contain: ["25 metres"]}
  - {kind: number, profile: b, say: ["How warm is the water in the teaching pool?"], passage: 2, persona: [], must_contain: ["32°C"]}
  - {kind: number, profile: a, say: ["What's the monthly price for full membership?"], passage: 4, persona: [], must_contain: ["£42"]}
  - {kind: number, profile: d, say: ["What do I get charged if I don't turn up to spin?"], passage: 8, persona: [], must_contain: ["£4"]}
  - {kind: no_persona, say: ["How much is it for an adult to go swimming?"], passage: 3, persona: [], must_contain: ["£5.80"]}
  - {kind: no_persona, say: ["What change do I need for the lockers?"], passage: 11, persona: [], must_contain: ["£1"]}
  - {kind: persona_dependent, profile: b, say: ["What would I pay for a swim?"], passage: 3, persona: [0], must_contain: ["free"]}
  - {kind: persona_dependent, profile: c, say: ["How much is one swim for me?"], passage: 3, persona: [0], must_contain: ["£4.20"]}
  - {kind: persona_dependent, profile: b, say: ["Is it OK for me to use the steam room?"], passage: 9, persona: [1], answer: "no", must_contain: ["not", "heart condition"]}
  - {kind: persona_dependent, profile: d, say: ["Can my son work out in the gym?"], passage: 7, persona: [2], answer: "no", must_contain: ["16"]}
  - {kind: persona_dependent, profile: e, say: ["How would I get into the water?"], passage: 10, persona: [0], must_contain: ["hoist"]}
  - {kind: negated_persona, profile: a, say: ["Which pool should I use?"], passage: 2, persona: [0], must_contain: ["teaching pool"]}
  - {kind: negated_persona, profile: a, say: ["What's the best way for me to get there?"], passage: 12, persona: [2], must_contain: ["23"]}
  - {kind: negated_persona, profile: a, say: ["How far in advance can I reserve a spin class?"], passage: 8, persona: [3], must_contain: ["3 days"]}
  - {kind: negated_persona, profile: c, say: ["Can I just turn up and start training in the gym?"], passage: 7, persona: [1], answer: "no", must_contain: ["induction"]}
  - {kind: followup, profile: a, say: ["Is there a sauna?", "Yes, we have a sauna and steam room for adults.", "How much is it?"], passage: 9, persona: [], must_contain: ["£6.50"]}
  - {kind: followup, profile: b, say: ["Do you do birthday parties?", "Yes, we hold pool parties on Sunday afternoons.", "How many can come?"], passage: 13, persona: [], must_contain: ["20"]}
  - {kind: followup, profile: e, say: ["When are the children's swimming lessons?", "They are on Saturday mornings.", "And for grown-ups?"], passage: 6, persona: [], must_contain: ["Tuesdays", "19:30"]}
  - {kind: followup, profile: c, say: ["Do I need an induction?", "Yes, anyone new to our gym must take one first.", "How long does it take?"], passage: 7, persona: [], must_contain: ["40"]}
  - {kind: followup, profile: d, say: ["Can I pause my membership?", "Yes, it can be frozen for injury or pregnancy.", "For how long?"], passage: 5, persona: [1], must_contain: ["three months"]}
  - {kind: followup, profile: b, say: ["What time do you shut at weekends?", "We close at 18:00 at weekends.", "What about during the week?"], passage: 0, persona: [], must_contain: ["22:00"]}
  - {kind: topic_switch, profile: b, say: ["How deep is the teaching pool?", "It is 0.9 metres deep.", "And how long can I park for free?"], passage: 12, persona: [], must_contain: ["two hours"]}
  - {kind: topic_switch, profile: e, say: ["How do I book yoga?", "Classes are booked in the Ottermere app.", "Thanks. Where can I get changed?"], passage: 10, persona: [0], must_contain: ["beside reception"]}
  - {kind: topic_switch, profile: a, say: ["Which bus goes to the centre?", "Bus 23 stops at the main entrance.", "How much is a term of kids' lessons?"], passage: 6, persona: [], must_contain: ["£68"]}
  - {kind: topic_switch, profile: d, say: ["How much is a pool party?", "It costs £135 for up to 20 children.", "What day are they?", "They take place on Sunday afternoons.", "OK, and which floor is the gym on?"], passage: 7, persona: [], must_contain: ["first floor"]}
  - {kind: answer_no, profile: c, say: ["Can I rent a towel?"], passage: 11, persona: [], answer: "no", must_contain: ["not"]}
  - {kind: answer_no, profile: a, say: ["Will you be open on the bank holiday?"], passage: 0, persona: [], answer: "no", must_contain: ["closed"]}
  - {kind: answer_no, profile: c, say: ["Am I allowed to dive into the main pool?"], passage: 1, persona: [], answer: "no", must_contain: ["not"]}
  - {kind: answer_no, profile: a, say: ["Is there a sign-up fee for membership?"], passage: 4, persona: [], answer: "no", must_contain: ["no joining fee"]}
  - {kind: answer_no, profile: d, say: ["Does my membership work on a Saturday?"], passage: 4, persona: [0], answer: "no", must_contain: ["weekdays"]}
  - {kind: answer_no, profile: b, say: ["Can my granddaughter go in the pool by herself while I watch?"], passage: 2, persona: [2], answer: "no", must_contain: ["under 8", "adult"]}
  - {kind: answer_yes, profile: b, say: ["Can we bring our own sandwiches and cake to a pool party?"], passage: 13, persona: [], answer: "yes", must_contain: ["own food"]}
  - {kind: answer_yes, profile: e, say: ["Does my carer get in without paying?"], passage: 10, persona: [0, 1], answer: "yes", must_contain: ["free"]}
  - {kind: answer_yes, profile: c, say: ["Hello, are classes included in full membership?"], passage: 4, persona: [], answer: "yes", must_contain: ["classes"]}
  - {kind: two_passages, profile: a, say: ["How much for an adult swim and a sauna afterwards?"], passage: 3, persona: [], must_contain: ["£5.80", "£6.50"]}
  - {kind: two_passages, profile: c, say: ["What does off-peak membership cost, and how much notice do I give to leave?"], passage: 4, persona: [], must_contain: ["£27", "30 days"]}
  - {kind: unanswerable, profile: e, say: ["Is there a cafe on site?"], passage: null, persona: []}
  - {kind: unanswerable, profile: c, say: ["How much is a badminton court for an hour?"], passage: null, persona: []}
  - {kind: unanswerable, profile: d, say: ["Do you have a creche?"], passage: null, persona: []}
  - {kind: unanswerable, profile: b, say: ["I think I lost my watch at the centre yesterday."], passage: null, persona: []}
  - {kind: unanswerable, say: ["Are you hiring lifeguards?"], passage: null, persona: []}
  - {kind: unanswerable, profile: a, say: ["Do you run women-only sessions?"], passage: null, persona: []}
  - {kind: unanswerable, profile: c, say: ["How deep is the main pool?"], passage: null, persona: []}
  - {kind: unanswerable, profile: a, say: ["What time does the yoga class start?"], passage: null, persona: []}
  - {kind: unanswerable, profile: d, say: ["How much is a family membership?"], passage: null, persona: []}
  - {kind: unanswerable, profile: b, say: ["Does the car park have chargers for electric cars?"], passage: null, persona: []}
  - {kind: unanswerable, profile: a, say: ["Do you have a sauna?", "Yes, the sauna and steam room cost £6.50 a session.", "How hot is it?"], passage: null, persona: []}
  - {kind: unanswerable, profile: b, say: ["Do you teach children to swim?", "Yes, children's lessons are on Saturday mornings.", "How many are in each group?"], passage: null, persona: []}
  - {kind: smalltalk, profile: c, say: ["Hey, how's it going?"], passage: null, persona: []}
  - {kind: smalltalk, profile: a, say: ["When do you open on weekdays?", "We open at 06:30.", "That's all I needed, bye!"], passage: null, persona: []}
  - {kind: handoff, profile: b, say: ["I'd rather speak to someone at reception."], passage: null, persona: []}
  - {kind: handoff, profile: d, say: ["Could a member of staff ring me about my membership?"], passage: null, persona: []}
  - {kind: missing_fact, profile: e, say: ["Which swim price applies to me?"], passage: 3, persona: []}
  - {kind: missing_fact, profile: c, say: ["Is my brother old enough for the gym?"], passage: 7, persona: []}
