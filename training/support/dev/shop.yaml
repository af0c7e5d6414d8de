# Model-written and model-labelled. The organisation and its facts are invented.
passages:
  - "Standard delivery from Fennick & Tarn costs £3.95 and takes 3 to 5 working days. It is free on orders over £60."
  - "Express delivery costs £7.50 and arrives the next working day if you order before 14:00. It is not available in Northern Ireland or the Scottish islands. We do not deliver on Sundays."
  - "Outside the UK we ship only to France, Germany and Spain. International delivery costs £12 and takes 7 to 10 working days. Any customs charges are paid by the recipient."
  - "Sofas, beds and other furniture are delivered by a two-person team for £35. The team rings you the day before with a three-hour slot. They carry the item to a room of your choice but do not assemble it."
  - "When your parcel leaves our warehouse we email you a tracking link. If nobody is in, the courier tries once more and then takes it to your nearest Parcelnook point, where it is held for 10 days."
  - "You can cancel an order or change its address within 45 minutes of placing it, under My Orders. Items cannot be added to an order once it is placed."
  - "Unused items can be returned within 28 days of delivery. Members of the Tarn Club have 90 days. Earrings, opened cosmetics and personalised items cannot be returned unless they are faulty."
  - "To send something back by post, print a label from the Returns page and stick it on the parcel. Without a printer, choose the QR code and show it at any Parcelnook point. A fee of £2.75 is taken from your refund."
  - "Home collection of a return costs £5.50 and can be booked for any weekday. It is free for customers over 70 and for disabled customers."
  - "Refunds for card payments reach your account within 6 working days of the return arriving. Orders paid by gift card are refunded as store credit within 24 hours. The original delivery charge is not refunded."
  - "We do not offer exchanges. For a different size or colour, return the item and place a new order."
  - "If an item arrives damaged or faulty, send us a photo through the Report a Problem form within 72 hours. We will send a replacement free of charge, and you do not need to return the broken one."
  - "The Tarn Club costs £19 a year. Members get free standard delivery on every order and early access to sales."
  - "Gift wrapping costs £3.25 per item and includes a handwritten card. Prices are never shown on the packing slip of a gift order."
profiles:
  a: ["I don't have a printer.", "I live in Northern Ireland.", "I am a student.", "I have pierced ears.", "I am not a member of the Tarn Club."]
  b: ["I am 76 years old.", "I have just ordered a sofa.", "I paid for my order by debit card.", "I don't drive."]
  c: ["I live in Germany.", "I paid for my order with a gift card.", "My sister's birthday is next month.", "I don't wear make-up."]
  d: ["I am a Tarn Club member.", "I live in Leeds.", "I am never at home during the day.", "I wear a size 12."]
  e: ["I don't live in the UK.", "I enjoy photography.", "I have two cats."]
turns:
  - {kind: direct, profile: a, say: ["How can I see where my parcel has got to?"], passage: 4, persona: [], must_contain: ["tracking link"]}
  - {kind: direct, profile: c, say: ["Hi, the vase I ordered turned up in pieces."], passage: 11, persona: [], must_contain: ["photo", "Report a Problem"]}
  - {kind: direct, profile: b, say: ["I've just checked out and realised I typed the wrong house number."], passage: 5, persona: [], must_contain: ["45 minutes", "My Orders"]}
  - {kind: direct, profile: d, say: ["Which other countries do you send to?"], passage: 2, persona: [], must_contain: ["France", "Germany", "Spain"]}
  - {kind: direct, profile: b, say: ["What are the perks of joining the Tarn Club?"], passage: 12, persona: [], must_contain: ["free standard delivery", "early access"]}
  - {kind: direct, profile: e, say: ["Which things won't you take back?"], passage: 6, persona: [], must_contain: ["Earrings", "cosmetics", "personalised"]}
  - {kind: number, profile: b, say: ["How much do I have to spend to get free postage?"], passage: 0, persona: [], must_contain: ["£60"]}
  - {kind: number, profile: d, say: ["What's the cut-off time for next-day delivery?"], passage: 1, persona: [], must_contain: ["14:00"]}
  - {kind: number, profile: a, say: ["What do you charge to wrap a present?"], passage: 13, persona: [], must_contain: ["£3.25"]}
  - {kind: number, profile: d, say: ["How much would it be to have a wardrobe delivered?"], passage: 3, persona: [], must_contain: ["£35"]}
  - {kind: no_persona, say: ["How long does standard shipping take?"], passage: 0, persona: [], must_contain: ["3 to 5 working days"]}
  - {kind: no_persona, say: ["What happens if I'm out when the driver comes?"], passage: 4, persona: [], must_contain: ["Parcelnook"]}
  - {kind: persona_dependent, profile: d, say: ["How long have I got to send something back?"], passage: 6, persona: [0], must_contain: ["90 days"]}
  - {kind: persona_dependent, profile: b, say: ["What would I pay to have a return picked up from my house?"], passage: 8, persona: [0], must_contain: ["free"]}
  - {kind: persona_dependent, profile: c, say: ["How will I get my money back after a return?"], passage: 9, persona: [1], must_contain: ["store credit"]}
  - {kind: persona_dependent, profile: a, say: ["Can I get next-day delivery?"], passage: 1, persona: [1], answer: "no", must_contain: ["not", "Northern Ireland"]}
  - {kind: persona_dependent, profile: c, say: ["How much is delivery to my address?"], passage: 2, persona: [0], must_contain: ["£12"]}
  - {kind: negated_persona, profile: a, say: ["How do I post an item back to you?"], passage: 7, persona: [0], must_contain: ["QR code"]}
  - {kind: negated_persona, profile: a, say: ["What's my deadline for returning a jumper?"], passage: 6, persona: [4], must_contain: ["28 days"]}
  - {kind: negated_persona, profile: e, say: ["How long would an order take to reach me?"], passage: 2, persona: [0], must_contain: ["7 to 10 working days"]}
  - {kind: negated_persona, profile: a, say: ["What will standard delivery cost me on a £25 order?"], passage: 0, persona: [4], must_contain: ["£3.95"]}
  - {kind: followup, profile: d, say: ["Do you have a faster delivery option?", "Yes, express delivery arrives the next working day.", "How much is it?"], passage: 1, persona: [], must_contain: ["£7.50"]}
  - {kind: followup, profile: b, say: ["What is the Tarn Club?", "It is our membership, with free standard delivery and early access to sales.", "What does it cost?"], passage: 12, persona: [], must_contain: ["£19"]}
  - {kind: followup, profile: a, say: ["I missed the courier twice. Where's my parcel now?", "It goes to your nearest Parcelnook point.", "How long will they keep it?"], passage: 4, persona: [], must_contain: ["10 days"]}
  - {kind: followup, profile: b, say: ["Who brings the sofa?", "Furniture is delivered by a two-person team.", "How will I know when they're coming?"], passage: 3, persona: [1], must_contain: ["day before"]}
  - {kind: followup, say: ["How much is standard delivery?", "It costs £3.95, or is free on orders over £60.", "And to Spain?"], passage: 2, persona: [], must_contain: ["£12"]}
  - {kind: followup, profile: c, say: ["My lamp came with a cracked base.", "Sorry about that. Please send us a photo through the Report a Problem form.", "How soon do I need to do that?"], passage: 11, persona: [], must_contain: ["72 hours"]}
  - {kind: topic_switch, profile: b, say: ["How much is gift wrapping?", "It costs £3.25 per item.", "OK. And how long does a refund take?"], passage: 9, persona: [2], must_contain: ["6 working days"]}
  - {kind: topic_switch, profile: d, say: ["Do you ship to France?", "Yes, it costs £12 and takes 7 to 10 working days.", "How do I cancel an order?"], passage: 5, persona: [], must_contain: ["My Orders"]}
  - {kind: topic_switch, profile: a, say: ["Will I get a tracking link?", "Yes, we email it when your parcel leaves our warehouse.", "Great. What's the fee for posting a return?"], passage: 7, persona: [], must_contain: ["£2.75"]}
  - {kind: topic_switch, profile: c, say: ["Can I return earrings?", "No, not unless they are faulty.", "What about a personalised mug?", "Personalised items cannot be returned either, unless they are faulty.", "Right. Who pays the import duty on my parcel?"], passage: 2, persona: [0], must_contain: ["recipient"]}
  - {kind: answer_no, profile: d, say: ["These trousers are too tight. Can I swap them for the next size up?"], passage: 10, persona: [], answer: "no", must_contain: ["not", "new order"]}
  - {kind: answer_no, profile: b, say: ["Could my parcel come on a Sunday?"], passage: 1, persona: [], answer: "no", must_contain: ["not", "Sunday"]}
  - {kind: answer_no, profile: d, say: ["If I buy a bed, will the delivery people put it together?"], passage: 3, persona: [], answer: "no", must_contain: ["not"]}
  - {kind: answer_no, profile: c, say: ["I forgot the candles, can I add them to the order I just made?"], passage: 5, persona: [], answer: "no", must_contain: ["cannot"]}
  - {kind: answer_no, profile: a, say: ["Do you deliver to Canada?"], passage: 2, persona: [], answer: "no", must_contain: ["only"]}
  - {kind: answer_no, profile: c, say: ["It's a gift order for my sister. Will the packing slip show what I paid?"], passage: 13, persona: [], answer: "no", must_contain: ["never"]}
  - {kind: answer_yes, profile: d, say: ["Can you collect a return from my home on a Wednesday?"], passage: 8, persona: [], answer: "yes", must_contain: ["weekday"]}
  - {kind: answer_yes, profile: e, say: ["Does a card come with the gift wrap?"], passage: 13, persona: [], answer: "yes", must_contain: ["handwritten card"]}
  - {kind: answer_yes, profile: a, say: ["Hello, will you replace a kettle that was faulty when it came this morning?"], passage: 11, persona: [], answer: "yes", must_contain: ["replacement"]}
  - {kind: two_passages, profile: b, say: ["What would express delivery plus gift wrapping for one item cost?"], passage: 1, persona: [], must_contain: ["£7.50", "£3.25"]}
  - {kind: two_passages, say: ["What's the price of posting a return compared with having it collected?"], passage: 7, persona: [], must_contain: ["£2.75", "£5.50"]}
  - {kind: unanswerable, profile: a, say: ["Do you do a student discount?"], passage: null, persona: []}
  - {kind: unanswerable, profile: d, say: ["When will the green raincoat be back in stock?"], passage: null, persona: []}
  - {kind: unanswerable, profile: b, say: ["I've forgotten my password and can't log in."], passage: null, persona: []}
  - {kind: unanswerable, profile: e, say: ["Will you match a lower price I found elsewhere?"], passage: null, persona: []}
  - {kind: unanswerable, say: ["Can I pay in monthly instalments?"], passage: null, persona: []}
  - {kind: unanswerable, profile: c, say: ["Is your packaging recyclable?"], passage: null, persona: []}
  - {kind: unanswerable, profile: b, say: ["Will the delivery team take my old sofa away?"], passage: null, persona: []}
  - {kind: unanswerable, profile: c, say: ["How long is a gift card valid for?"], passage: null, persona: []}
  - {kind: unanswerable, profile: d, say: ["How do I cancel my Tarn Club membership?"], passage: null, persona: []}
  - {kind: unanswerable, profile: a, say: ["What's the weight limit for a return parcel?"], passage: null, persona: []}
  - {kind: unanswerable, profile: c, say: ["Do you gift wrap?", "Yes, for £3.25 per item, with a handwritten card.", "What colours does it come in?"], passage: null, persona: []}
  - {kind: unanswerable, profile: d, say: ["Where does my parcel go if I miss it twice?", "The courier takes it to your nearest Parcelnook point.", "What time do they close?"], passage: null, persona: []}
  - {kind: smalltalk, profile: b, say: ["Good morning!"], passage: null, persona: []}
  - {kind: smalltalk, profile: d, say: ["How much is express delivery?", "It costs £7.50.", "Lovely, thanks for your help."], passage: null, persona: []}
  - {kind: handoff, profile: a, say: ["Can I talk to a real person please?"], passage: null, persona: []}
  - {kind: handoff, profile: c, say: ["Can I exchange a coat?", "No, we do not offer exchanges.", "That's ridiculous. Get me a manager."], passage: null, persona: []}
  - {kind: missing_fact, profile: e, say: ["How many days do I have to make a return?"], passage: 6, persona: []}
  - {kind: missing_fact, profile: d, say: ["My return has reached you. When will I get my refund?"], passage: 9, persona: []}
